"""A model's source: a function that gives the outputs which its export should."""

from __future__ import annotations

import inspect
import itertools
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from ._memory import array_of, by_port, graph_of
from ._options import flags
from ._program import call

Arrays = dict[str, NDArray[Any]]
UNTYPED = onnx.TypeProto()


def fed_ports(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    weights = {weight.name for weight in graph.initializer}
    return [port for port in graph.input if port.name not in weights]


def by_name(graph: onnx.GraphProto, data: object, role: str) -> Arrays:
    ports = fed_ports(graph) if role == "input" else list(graph.output)
    return {
        port.name: array_of(value, port.type) for port, value in by_port(data, role, ports, ports)
    }


def save_arrays(file: Path, arrays: Mapping[str, Any]) -> Path:
    """In order, and under any names, which numpy.savez cannot take."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(file, "w") as archive:
        for name, value in arrays.items():
            array = array_of(value, UNTYPED)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                # NumPy's format has no bfloat16.
                np.save(member, array.astype(np.float32) if array.dtype.kind == "V" else array)
    return file


def like(array: NDArray[Any], example: Any) -> Any:
    """As a PyTorch tensor on the example's device, if the example is one."""
    if not hasattr(example, "new_tensor"):
        return array
    return example.new_tensor(array.astype(np.float32) if array.dtype.kind == "V" else array)


def function_source(
    function: Callable[..., Any], graph: onnx.GraphProto, inputs: object
) -> Callable[[Arrays], Arrays]:
    """It is called by the inputs' names if it has such parameters, or else in their order."""
    ports = fed_ports(graph)
    examples = {
        port.name: value
        for port, value in by_port({} if inputs is None else inputs, "input", ports, ports)
    }
    try:
        parameters = set(inspect.signature(getattr(function, "forward", function)).parameters)
    except (TypeError, ValueError):
        parameters = set()

    def run(feeds: Arrays) -> Arrays:
        values = {port.name: like(feeds[port.name], examples.get(port.name)) for port in ports}
        is_by_name = parameters >= set(values)
        outputs = function(**values) if is_by_name else function(*values.values())
        return by_name(graph, outputs, "output")

    return run


def drawn_sets(model: str, options: Mapping[str, Any], folder: Path) -> Iterator[Arrays]:
    """The inputs that `run` would try, given these options."""
    shutil.rmtree(folder, ignore_errors=True)
    call(["export", model, *flags({**options, "out": folder})])
    sets = sorted(folder.rglob("test_data_set_*"), key=lambda it: int(it.name.rpartition("_")[2]))
    for data in sets:
        tensors = map(onnx.load_tensor, data.glob("input_*.pb"))
        yield {tensor.name: numpy_helper.to_array(tensor) for tensor in tensors}
    shutil.rmtree(folder)


def describe(feeds: Arrays, first: Arrays) -> str:
    """How a set differs from the first, in words that suit a file's name."""
    words = []
    for name, x in feeds.items():
        shape = "x".join(map(str, x.shape)) if x.shape != first[name].shape else ""
        has_numbers = x.size > 0 and first[name].size > 0 and x.dtype.kind == "f"
        is_wider = has_numbers and np.abs(x).max() > 2 * np.abs(first[name]).max()
        span = f"{x.min():.3g}..{x.max():.3g}" if is_wider else ""
        if shape or span:
            words.append(f"{name}={' in '.join(filter(None, (shape, span)))}")
    return " ".join(words[:3]).replace("/", "_")[:120] or "other values"


@dataclass
class Answers:
    """What a source gives for the first inputs, and for the others that `run` draws."""

    inputs: Arrays
    expected: Arrays
    extras: dict[Path, Arrays] = field(default_factory=dict)
    """Files of inputs and outputs, each with its inputs."""


def ask_source(
    source: Callable[[Arrays], Arrays],
    model: str,
    inputs: Arrays | None,
    options: Mapping[str, Any],
    folder: Path,
) -> Answers:
    sizes = {"dim": options.get("dim")}
    varies = not options.get("no_variations")
    drawn = drawn_sets(model, {**sizes, "variations": varies}, folder / "drawn")
    first = next(drawn) if inputs is None else inputs
    answers = Answers(first, source(first))
    if not varies:
        return answers
    if inputs is not None:
        given = {"input": save_arrays(folder / "first.npz", first), "variations": True}
        resized = drawn_sets(model, {**sizes, **given}, folder / "resized")
        drawn = itertools.chain(itertools.islice(resized, 1, None), drawn)
    outputs = [port.name for port in graph_of(model).output]
    for number, feeds in enumerate(drawn):
        try:
            expected = source(feeds)
        except Exception:
            continue  # The source takes no such inputs, so its export need not either.
        by_position = {f"output_{outputs.index(name)}": y for name, y in expected.items()}
        file = folder / "extra" / f"{describe(feeds, first)}.npz"
        if file in answers.extras:
            file = file.with_stem(f"{file.stem} #{number}")
        if all(x.dtype.kind not in "VO" for x in (*feeds.values(), *expected.values())):
            answers.extras[save_arrays(file, feeds | by_position)] = feeds
    return answers
