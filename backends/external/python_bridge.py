"""Serves a module with ONNX's backend interface to onnx-parity, which embeds this file.

Arguments: the socket's descriptor, the folder of bundled modules, the module, and its options as
KEY=VALUE. remote.h has the protocol.
"""

from __future__ import annotations

import importlib
import inspect
import itertools
import json
import os
import platform
import socket
import sys
import unittest
from collections.abc import Iterable, Mapping
from typing import Any

try:
    import numpy as np
    import onnx
except ImportError as missing:
    sys.exit(f"{sys.executable} needs the packages onnx and numpy: {missing}")

LONGEST_MESSAGE = 500
NUMPY_TYPES = {"bool", "float16", "float32", "float64"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
# The rest, and their names in ml_dtypes.
EXTRA_TYPES = {
    "bfloat16": "bfloat16",
    "float8e4m3fn": "float8_e4m3fn",
    "float8e4m3fnuz": "float8_e4m3fnuz",
    "float8e5m2": "float8_e5m2",
    "float8e5m2fnuz": "float8_e5m2fnuz",
    "float8e8m0": "float8_e8m0fnu",
    "float6e2m3": "float6_e2m3fn",
    "float6e3m2": "float6_e3m2fn",
    "float4e2m1": "float4_e2m1fn",
    "int4": "int4",
    "uint4": "uint4",
    "int2": "int2",
    "uint2": "uint2",
}
# These travel as whole bytes, with the sign carried into the unused bits.
CARRIERS = {"int4": "int8", "uint4": "uint8", "int2": "int8", "uint2": "uint8"}


class Channel:
    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self.stream = socket.socket(fileno=descriptor).makefile("rwb")

    def read(self, size: int) -> bytearray:
        data = bytearray(size)
        if self.stream.readinto(data) != size:
            os._exit(0)
        return data

    def receive(self) -> bytearray:
        return self.read(int.from_bytes(self.read(8), "little"))

    def send(self, message: dict[str, Any], frames: Iterable[bytes] = ()) -> None:
        for frame in (json.dumps(message).encode(), *frames):
            self.stream.write(len(frame).to_bytes(8, "little"))
            self.stream.write(frame)
        self.stream.flush()

    def receive_frames(self, value: Any) -> None:
        """Puts each tensor's frames into its description."""
        if isinstance(value, list):
            for item in value:
                self.receive_frames(item)
        elif value is not None and "keys" in value:
            self.receive_frames([value["keys"], value["values"]])
        elif value is not None:
            count = int(np.prod(value["shape"])) if value["type"] == "string" else 1
            value["frames"] = [self.receive() for _ in range(count)]


def dtype_named(name: str) -> Any:
    if name in NUMPY_TYPES:
        return np.dtype(name)
    try:
        return np.dtype(getattr(importlib.import_module("ml_dtypes"), EXTRA_TYPES[name]))
    except (ImportError, AttributeError):
        raise NotImplementedError(f"{name} needs a recent ml_dtypes package") from None


def name_of(dtype: Any) -> str:
    if dtype.kind in "OSUT":
        return "string"
    for name, spelling in EXTRA_TYPES.items():
        if dtype.name == spelling:
            return name
    if dtype.name not in NUMPY_TYPES:
        raise TypeError(f"{dtype} is not an element type that can be compared")
    return str(dtype.name)


def decode(value: Any) -> Any:
    if value is None:
        return None
    if isinstance(value, list):
        return [decode(item) for item in value]
    if "keys" in value:
        return dict(zip(decode(value["keys"]).tolist(), decode(value["values"]), strict=True))
    name, frames = value["type"], value["frames"]
    if name == "string":
        flat = np.array([frame.decode(errors="surrogateescape") for frame in frames], object)
    elif name in CARRIERS:
        flat = np.frombuffer(frames[0], CARRIERS[name]).astype(dtype_named(name))
    else:
        flat = np.frombuffer(frames[0], dtype_named(name))
    return flat.reshape(value["shape"])


def string_bytes(text: Any) -> bytes:
    if not isinstance(text, (str, bytes)):
        raise TypeError(f"an output holds a {type(text).__name__}, which is no number or string")
    return text.encode(errors="surrogateescape") if isinstance(text, str) else bytes(text)


def map_dtypes(declared: onnx.TypeProto, storage: Mapping[str, str]) -> tuple[Any, Any]:
    """The types of the keys and the values, where an output declares maps."""
    if declared.HasField("sequence_type"):
        return map_dtypes(declared.sequence_type.elem_type, storage)
    if declared.HasField("optional_type"):
        return map_dtypes(declared.optional_type.elem_type, storage)
    numbers = declared.map_type.key_type, declared.map_type.value_type.tensor_type.elem_type
    if not all(numbers):
        return np.dtype("int64"), np.dtype("float32")
    keys, values = map(onnx.helper.tensor_dtype_to_np_dtype, numbers)
    return keys, dtype_named(storage[name_of(values)]) if name_of(values) in storage else values


def vector_of(items: list[Any], declared: Any) -> Any:
    """A plain Python number has no width, so it takes the declared one."""
    kinds = {float: "f", int: "iu"}
    if all(declared.kind in kinds.get(type(item), "") for item in items):
        return np.array(items, declared)
    if any(isinstance(item, (str, bytes)) for item in items):
        return np.array(items, object)
    return np.array([np.asarray(item).reshape(()) for item in items])


def encode(value: Any, frames: list[bytes], map_types: tuple[Any, Any]) -> Any:
    """Describes a value, and appends its frames."""
    if value is None:
        return None
    if isinstance(value, (list, tuple)):
        return [encode(item, frames, map_types) for item in value]
    if isinstance(value, Mapping):
        keys, values = map(vector_of, (list(value), list(value.values())), map_types)
        return {
            "keys": encode(keys, frames, map_types),
            "values": encode(values, frames, map_types),
        }
    array = np.asarray(value)
    name = name_of(array.dtype)
    if name == "string":
        frames.extend(string_bytes(text) for text in array.flat)
    else:
        frames.append(array.astype(CARRIERS.get(name) or dtype_named(name), copy=False).tobytes())
    return {"type": name, "storage": name, "shape": list(array.shape)}


def import_backend(spec: str) -> Any:
    """MODULE or FILE.py, and then :ATTRIBUTE where the interface is not the module's own."""
    module, _, attribute = spec.partition(":")
    if module.endswith(".py"):
        folder, file = os.path.split(os.path.abspath(module))
        if not os.path.isfile(module):
            raise FileNotFoundError(f"{module} is not a file")
        sys.path.insert(0, folder)
        module = file[: -len(".py")]
    backend = importlib.import_module(module)
    backend = getattr(backend, attribute) if attribute else backend
    if not callable(getattr(backend, "prepare", None)):
        raise TypeError(f"{spec} has no prepare(). Name a class in it as python:MODULE:CLASS")
    return backend


def option_value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


class Server:
    def __init__(self, spec: str, options: list[str]) -> None:
        self.backend = import_backend(spec)
        texts = dict(option.split("=", 1) for option in options)
        self.device = texts.pop("device", "CPU")
        self.options = {key: option_value(text) for key, text in texts.items()}
        self.sessions: dict[int, tuple[Any, list[str], list[tuple[Any, Any]]]] = {}
        for key in self.options:
            try:
                inspect.signature(self.backend.prepare).bind_partial(None, None, **{key: None})
            except TypeError:
                raise TypeError(f'it has no option "{key}"') from None
        if not getattr(self.backend, "supports_device", lambda _: True)(self.device):
            raise ValueError(f'it does not support device "{self.device}"')

    def storage(self) -> dict[str, str]:
        def name(given: Any) -> str:
            return given if isinstance(given, str) else name_of(np.dtype(given))

        storage = getattr(self.backend, "storage_types", {})
        return {name(logical): name(held) for logical, held in storage.items()}

    def hello(self) -> dict[str, Any]:
        return {
            "device": self.device,
            "driver": f"Python {platform.python_version()}, onnx {onnx.__version__}",
            "storage": self.storage(),
            "precision": str(getattr(self.backend, "working_precision", "f32")),
        }

    def prepare(self, request: dict[str, Any]) -> None:
        if request["file"]:
            model = onnx.load(request["file"])
        else:
            model = onnx.load_model_from_string(bytes(request["bytes"]))
            onnx.load_external_data_for_model(model, request["folder"])
        defaults = {tensor.name for tensor in model.graph.initializer}
        defaults |= {sparse.values.name for sparse in model.graph.sparse_initializer}
        names = [port.name for port in model.graph.input if port.name not in defaults]
        if not getattr(self.backend, "is_compatible", lambda _: True)(model):
            raise unittest.SkipTest("is_compatible() is false")
        prepared = self.backend.prepare(model, self.device, **self.options)
        if prepared is None:
            raise TypeError("prepare() returned None")
        storage = self.storage()
        map_types = [map_dtypes(port.type, storage) for port in model.graph.output]
        self.sessions[request["id"]] = (prepared, names, map_types)

    def run(self, request: dict[str, Any], frames: list[bytes]) -> Any:
        prepared, names, map_types = self.sessions[request["id"]]
        if request["names"] != names:
            raise unittest.SkipTest("inputs go by position, so none can replace an initializer")
        outputs = prepared.run(decode(request["values"]))
        if isinstance(outputs, (np.ndarray, Mapping)) or not isinstance(outputs, Iterable):
            raise TypeError(f"run() returned {type(outputs).__name__}, not a list of outputs")
        # The harness tells of a wrong number of outputs.
        each = itertools.chain(map_types, itertools.repeat(map_types[0]))
        return [encode(value, frames, types) for value, types in zip(outputs, each, strict=False)]


def failure(error: BaseException) -> dict[str, Any]:
    is_skip = isinstance(error, (unittest.SkipTest, NotImplementedError))
    text = f"{type(error).__name__}: {error}"[:LONGEST_MESSAGE]
    if error.__cause__ is not None:
        text += f" (from {type(error.__cause__).__name__}: {error.__cause__})"[:LONGEST_MESSAGE]
    # JSON cannot carry half of a surrogate pair.
    text = " ".join(text.split()).encode(errors="replace").decode()
    return {"failure": "unsupported" if is_skip else "error", "message": text}


def answer(server: Server, channel: Channel) -> None:
    # All of a request is read before anything can fail, or its rest would pass for the next one.
    request = json.loads(channel.receive())
    channel.receive_frames(request.get("values"))
    if request.get("file") == "":
        request["bytes"] = channel.receive()
    if request["do"] == "release":
        server.sessions.pop(request["id"], None)
        return
    reply: dict[str, Any] = {}
    frames: list[bytes] = []
    try:
        if request["do"] == "prepare":
            server.prepare(request)
        else:
            reply = {"values": server.run(request, frames)}
    except Exception as error:
        reply, frames = failure(error), []
    channel.send(reply, frames)


def main() -> None:
    descriptor, bundled_modules, spec, *options = sys.argv[1:]
    del sys.argv[1:]
    sys.path.append(bundled_modules)
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    channel = Channel(int(descriptor))
    try:
        server = Server(spec, options)
        hello = server.hello()
    except Exception as error:
        channel.send(failure(error))
        return
    channel.send(hello)
    while True:
        answer(server, channel)


if __name__ == "__main__":
    main()
