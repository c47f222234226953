"""Writes models and tensors from memory as the files that the program reads."""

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
    array = np.asarray(value)
    if hasattr(value, "dtype") or not declared.tensor_type.elem_type:
        return array
    # Python's own numbers have no width, so they take the model's.
    wanted = onnx.helper.tensor_dtype_to_np_dtype(declared.tensor_type.elem_type)
    cuts_fractions = array.dtype.kind == "f" and wanted.kind in "iub" and array.size > 0
    return array if cuts_fractions else np.asarray(value, wanted)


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
    return bytes(write(plain(value, port.type), port.name).SerializeToString())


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


def input_sources(model: str, data: object, role: str, folder: Path) -> list[str]:
    """The values of `--input` that give a model's inputs, or its expected outputs."""
    if files := data_files(data):
        return [os.fsdecode(file) for file in files]
    graph = graph_of(model)
    weights = {weight.name for weight in graph.initializer}
    ports = list(graph.input if role == "input" else graph.output)
    positional = [port for port in ports if role == "output" or port.name not in weights]
    inputs = {port.name for port in graph.input}
    sources = []
    folder.mkdir(parents=True, exist_ok=True)
    for port, value in by_port(data, role, ports, positional):
        number = (positional if port in positional else ports).index(port)
        # The program takes an input's name for the input, and a name up to its first `=`.
        is_misread = "=" in port.name or (role == "output" and port.name in inputs)
        name = f"{role}_{number}" if is_misread else port.name
        holds_text = port.type.tensor_type.elem_type == onnx.TensorProto.STRING
        if isinstance(value, os.PathLike) or (isinstance(value, str) and not holds_text):
            sources.append(f"{name}={os.fsdecode(value)}")
            continue
        file = folder / f"{role}_{len(sources)}.pb"
        file.write_bytes(serialized(value, port))
        sources.append(f"{name}={file}")
    if role == "output" and not sources:
        raise ValueError("expected is empty. Leave it out to compare with the reference backend")
    return sources
