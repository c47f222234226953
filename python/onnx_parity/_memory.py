"""Writes models and tensors from memory as the files that the program reads."""

import cmath
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from ._options import path_word

Ports = Sequence[onnx.ValueInfoProto]
DATA_FILES = (".npz", ".safetensors")


def save_model(model: object, file: Path) -> str:
    # What torch.onnx.export returns holds a ModelProto.
    proto = getattr(model, "model_proto", model)
    if not isinstance(proto, onnx.ModelProto | bytes):
        raise TypeError(f"a model is a path, a ModelProto or its bytes, not {type(model).__name__}")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(proto if isinstance(proto, bytes) else proto.SerializeToString())
    return path_word(file)


def array_of(value: Any, declared: onnx.TypeProto) -> NDArray[Any]:
    # PyTorch is known by its methods, so that it is never imported here.
    if hasattr(value, "detach"):
        narrow = getattr(ml_dtypes, str(value.dtype).removeprefix("torch."), None)
        if narrow is not None:
            return np.asarray(value.float().numpy(force=True)).astype(narrow)
        return np.asarray(value.numpy(force=True))
    if hasattr(value, "dtype") or not declared.tensor_type.elem_type:
        array = np.asarray(value)
        native = object if array.dtype.kind == "S" else array.dtype.newbyteorder("=")
        return array.astype(native, copy=False)
    return in_type(value, onnx.helper.tensor_dtype_to_np_dtype(declared.tensor_type.elem_type))


def in_type(value: Any, wanted: np.dtype[Any]) -> NDArray[Any]:
    """Python's own numbers have no width, so they take the model's. None may become another."""
    given = np.asarray(value, object)
    if wanted.kind == "O":
        return given
    is_float = "float" in wanted.name or wanted.kind == "c"
    for item in given.flat:
        number = item.item() if isinstance(item, np.generic) else item
        try:
            with np.errstate(all="ignore"):
                held = np.asarray(number, wanted).item()
            fits = cmath.isfinite(held) == cmath.isfinite(number) if is_float else held == number
        except (OverflowError, TypeError, ValueError):
            fits = False
        if not fits:
            raise ValueError(f"{number!r} is not a value of {wanted}")
    return given.astype(wanted)


def plain(value: Any, declared: onnx.TypeProto) -> Any:
    """The value as arrays, lists and dictionaries."""
    match declared.WhichOneof("value"):
        case "sequence_type":
            return [plain(item, declared.sequence_type.elem_type) for item in value]
        case "map_type":
            return {
                key: array_of(item, declared.map_type.value_type) for key, item in value.items()
            }
        case "optional_type":
            return None if value is None else plain(value, declared.optional_type.elem_type)
    return array_of(value, declared)


def serialized(value: object, port: onnx.ValueInfoProto) -> bytes:
    writers: dict[str | None, Any] = {
        "sequence_type": numpy_helper.from_list,
        "map_type": numpy_helper.from_dict,
        "optional_type": numpy_helper.from_optional,
    }
    write = writers.get(port.type.WhichOneof("value"), numpy_helper.from_array)
    try:
        return bytes(write(plain(value, port.type), port.name).SerializeToString())
    except ValueError as error:
        raise ValueError(f"{port.name!r}: {error}") from None


def is_data_file(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and Path(value).suffix in DATA_FILES


def data_files(data: object) -> list[Any]:
    """Empty unless `data` is one or more files of named tensors."""
    items = list(data) if isinstance(data, list | tuple) else [data]
    return items if all(map(is_data_file, items)) else []


def by_port(data: object, role: str, ports: Ports, positional: Ports) -> Iterator[tuple[Any, Any]]:
    if not isinstance(data, Mapping):
        values = data if isinstance(data, list | tuple) else [data]
        if len(values) > len(positional):
            raise ValueError(
                f"{len(values)} {role}s are given, and the model has {len(positional)}"
            )
        yield from zip(positional, values, strict=False)
        return
    named = {port.name: port for port in ports}
    for name, value in data.items():
        if name not in named:
            raise ValueError(f"the model has no {role} {name!r}. {advice(str(name), list(named))}")
        yield named[name], value


def advice(name: str, names: list[str]) -> str:
    near = get_close_matches(name, names, n=1)
    return f"Did you mean {near[0]!r}?" if near else f"It has: {', '.join(map(repr, names))}."


def graph_of(model: str) -> onnx.GraphProto:
    if not Path(model).is_file():
        raise ValueError(f"inputs and expected outputs are for a model file, and {model} is none")
    return onnx.load(model, load_external_data=False).graph


def names_in(file: str) -> list[str]:
    with open(file, "rb") as stream:
        if file.endswith(".npz"):
            return list(np.load(stream))
        length = int.from_bytes(stream.read(8), "little")
        return [name for name in json.loads(stream.read(length)) if name != "__metadata__"]


def sources(model: str, inputs: object, expected: object, folder: Path) -> list[str]:
    """The values of `--input`. A file of outputs must come straight after that of its inputs."""
    fed = sources_for(model, inputs, "input", folder)
    wanted = sources_for(model, expected, "output", folder)
    if not data_files(expected):
        return fed + wanted
    ports = graph_of(model).output
    outputs = {name for n, port in enumerate(ports) for name in (port.name, f"output_{n}")}
    for file in wanted:
        if outputs.isdisjoint(names_in(file)):
            raise ValueError(f"expected names {file}, which holds none of the model's outputs")
    if data_files(inputs) and len(fed) == len(wanted):
        return [file for pair in zip(fed, wanted, strict=True) for file in pair]
    names = [name for file in fed for name in names_in(file)] if data_files(inputs) else []
    if len(names) > len(set(names)):
        raise ValueError(
            "inputs has several data sets, so expected needs one file for each of its files"
        )
    return fed + wanted


def sources_for(model: str, data: object, role: str, folder: Path) -> list[str]:
    """Those that give a model's inputs, or its expected outputs."""
    if data is None:
        return []
    if files := data_files(data):
        return [os.fsdecode(file) for file in files]
    graph = graph_of(model)
    weights = {weight.name for weight in graph.initializer}
    ports = list(graph.input if role == "input" else graph.output)
    positional = [port for port in ports if role == "output" or port.name not in weights]
    inputs = {port.name for port in graph.input}
    words = []
    folder.mkdir(parents=True, exist_ok=True)
    for port, value in by_port(data, role, ports, positional):
        number = (positional if port in positional else ports).index(port)
        # The program takes an input's name for the input, and a name up to its first `=`.
        is_misread = "=" in port.name or (role == "output" and port.name in inputs)
        name = f"{role}_{number}" if is_misread else port.name
        holds_text = port.type.tensor_type.elem_type == onnx.TensorProto.STRING
        if isinstance(value, os.PathLike) or (isinstance(value, str) and not holds_text):
            words.append(f"{name}={os.fsdecode(value)}")
            continue
        file = folder / f"{role}_{len(words)}.pb"
        file.write_bytes(serialized(value, port))
        words.append(f"{name}={file}")
    if role == "output" and not words:
        raise ValueError("expected is empty. Leave it out to compare with the reference backend")
    return words
