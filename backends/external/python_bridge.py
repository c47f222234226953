"""Serves a module with ONNX's backend interface to onnx-parity, which embeds this file.

Arguments: the folder of bundled modules, and the module. docs/protocol.md has the protocol.
"""

from __future__ import annotations

import base64
import difflib
import importlib
import inspect
import itertools
import json
import os
import platform
import re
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


# How runtimes say that they lack something, where they raise nothing that Python knows.
LACKS = re.compile(
    r"\bNOT_IMPLEMENTED\b|can't be converted to MLDataType|No corresponding Numpy type"
    r"|is under development and support for this is limited|Unsupported model IR version"
    r"|No Op registered for|is not a registered function/op"
)
# The place in its own source that a C++ runtime puts before the cause: a file, then a function.
SOURCE_PLACE = re.compile(
    r"/\S+\.(?:cc|cpp|h):\d+ (?:[^()]*\(.*?\)(?: const)?(?: \[with .*?\])? )?"
)


class Streams:
    """Takes standard input and output for itself, so that the module cannot disturb them."""

    def __init__(self) -> None:
        self.requests, self.replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def read(self, size: int) -> bytearray:
        data = bytearray(size)
        if self.requests.readinto(data) != size:
            os._exit(0)
        return data

    def receive(self) -> tuple[dict[str, Any], list[bytearray]]:
        line = self.requests.readline()
        if not line:
            os._exit(0)
        request = json.loads(line)
        return request, [self.read(size) for size in request.get("parts", [])]

    def send(self, reply: dict[str, Any], parts: list[memoryview]) -> None:
        line = json.dumps(reply | {"parts": [len(part) for part in parts]})
        self.replies.writelines([line.encode(), b"\n", *parts])
        self.replies.flush()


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


def decode(value: dict[str, Any], parts: list[bytearray]) -> Any:
    if "nothing" in value:
        return None
    if "sequence" in value:
        return [decode(item, parts) for item in value["sequence"]]
    if "keys" in value:
        keys, values = decode(value["keys"], parts), decode(value["values"], parts)
        return dict(zip(keys.tolist(), values, strict=True))
    name, data = value["type"], value["data"]
    if name == "string":
        texts = [base64.b64decode(text).decode(errors="surrogateescape") for text in data]
        flat = np.array(texts, object)
    elif name in CARRIERS:
        flat = np.frombuffer(parts[data], CARRIERS[name]).astype(dtype_named(name))
    else:
        flat = np.frombuffer(parts[data], dtype_named(name))
    return flat.reshape(value["shape"])


def parts_of(value: dict[str, Any]) -> list[int]:
    """Those whose memory the decoded value shares."""
    if "sequence" in value:
        return [part for item in value["sequence"] for part in parts_of(item)]
    return [value["data"]] if isinstance(value.get("data"), int) else []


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


def encode(value: Any, parts: list[memoryview], map_types: tuple[Any, Any]) -> dict[str, Any]:
    """Describes a value, and appends its bytes to the parts."""
    if value is None:
        return {"nothing": True}
    if isinstance(value, (list, tuple)):
        return {"sequence": [encode(item, parts, map_types) for item in value]}
    if isinstance(value, Mapping):
        keys, values = map(vector_of, (list(value), list(value.values())), map_types)
        return {"keys": encode(keys, parts, map_types), "values": encode(values, parts, map_types)}
    array = np.asarray(value)
    name = name_of(array.dtype)
    tensor = {"type": name, "shape": list(array.shape)}
    if name == "string":
        texts = [base64.b64encode(string_bytes(text)).decode() for text in array.flat]
        return tensor | {"data": texts}
    carried = np.ascontiguousarray(array, CARRIERS.get(name) or dtype_named(name))
    parts.append(carried.reshape(-1).view(np.uint8).data)
    return tensor | {"data": len(parts) - 1}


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


def runtime_of(backend: Any) -> tuple[str, str]:
    """What the module says, or else the package that it belongs to, or one that it imports."""
    module = inspect.getmodule(backend)
    owners = [backend, *vars(module).values()]
    packages = [getattr(inspect.getmodule(it), "__name__", "").partition(".")[0] for it in owners]
    versions = [
        (package, getattr(sys.modules.get(package), "__version__", None))
        for package in packages
        if package not in {"numpy", "onnx", "ml_dtypes", *getattr(sys, "stdlib_module_names", ())}
    ]
    name, version = next((found for found in versions if found[1]), ("", ""))
    return getattr(backend, "runtime_name", name), str(getattr(backend, "runtime_version", version))


class Server:
    def __init__(self, spec: str, options: dict[str, str]) -> None:
        self.spec = spec
        self.backend = import_backend(spec)
        texts = dict(options)
        self.device = texts.pop("device", "CPU")
        self.options = {key: option_value(text) for key, text in texts.items()}
        if isinstance(names := self.options.get("disabled_optimizers"), str):
            self.options["disabled_optimizers"] = names.split(",")
        self.session: tuple[Any, list[str], list[tuple[Any, Any]]] | None = None
        self.optimizers = [str(name) for name in getattr(self.backend, "optimizers", ())]
        for key in [*self.options, *["disabled_optimizers"] * bool(self.optimizers)]:
            try:
                inspect.signature(self.backend.prepare).bind_partial(None, None, **{key: None})
            except TypeError:
                known = [*inspect.signature(self.backend.prepare).parameters, "interpreter"]
                near = difflib.get_close_matches(key, known[1:], n=1)
                advice = f'. Did you mean "{near[0]}"?' if near else ""
                raise TypeError(f'it has no option "{key}"{advice}') from None
        if not getattr(self.backend, "supports_device", lambda _: True)(self.device):
            raise ValueError(f'it does not support device "{self.device}"')

    def repro(self) -> str:
        if hasattr(self.backend, "repro"):
            return str(self.backend.repro)
        module, _, attribute = self.spec.partition(":")
        folder, file = os.path.split(module.removesuffix(".py"))
        found = f"importlib.import_module({file!r})"
        return (
            f"import importlib\nimport sys\n\nsys.path.insert(0, {folder!r})\n\n\n"
            "def run(path, feeds):\n"
            f"    backend = {f'getattr({found}, {attribute!r})' if attribute else found}\n"
            f"    model = backend.prepare(onnx.load(path), {self.device!r}, **{self.options!r})\n"
            "    return model.run(list(feeds.values()))\n"
        )

    def storage(self) -> dict[str, str]:
        def name(given: Any) -> str:
            return given if isinstance(given, str) else name_of(np.dtype(given))

        storage = getattr(self.backend, "storage_types", {})
        return {name(logical): name(held) for logical, held in storage.items()}

    def hello(self) -> dict[str, Any]:
        name, version = runtime_of(self.backend)
        return {
            "protocol": 1,
            "name": name,
            "version": version,
            "device": str(getattr(self.backend, "device_name", str)(self.device)),
            "driver": f"Python {platform.python_version()}, onnx {onnx.__version__}",
            "storage": self.storage(),
            "precision": str(getattr(self.backend, "working_precision", "f32")),
            "optimizers": self.optimizers,
            "repro": self.repro(),
            "options": ["device", *self.options],
            "kinds": ["sequence", "optional", "map"],
            "raw": True,
            "files": True,
        }

    def prepare(self, request: dict[str, Any], parts: list[bytearray]) -> None:
        if "file" in request:
            model = onnx.load(request["file"])
        else:
            model = onnx.load_model_from_string(bytes(parts[request["model"]]))
            onnx.load_external_data_for_model(model, request["folder"])
        names = [port["name"] for port in request["inputs"]]
        if not getattr(self.backend, "is_compatible", lambda _: True)(model):
            raise unittest.SkipTest("is_compatible() is false")
        options = dict(self.options)
        if disabled := request.get("disabled_optimizers"):
            options["disabled_optimizers"] = [*options.get("disabled_optimizers", ()), *disabled]
        prepared = self.backend.prepare(model, self.device, **options)
        if prepared is None:
            raise TypeError("prepare() returned None")
        storage = self.storage()
        map_types = [map_dtypes(port.type, storage) for port in model.graph.output]
        self.session = (prepared, names, map_types)

    def run(
        self, inputs: list[dict[str, Any]], given: list[bytearray], parts: list[memoryview]
    ) -> dict[str, Any]:
        assert self.session is not None
        prepared, names, map_types = self.session
        if [value["name"] for value in inputs] != names:
            raise unittest.SkipTest("inputs go by position, so none can replace an initializer")
        before = [bytes(part) for part in given]
        outputs = prepared.run([decode(value, given) for value in inputs])
        if isinstance(outputs, (np.ndarray, Mapping)) or not isinstance(outputs, Iterable):
            raise TypeError(f"run() returned {type(outputs).__name__}, not a list of outputs")
        # The harness tells of a wrong number of outputs.
        each = itertools.chain(map_types, itertools.repeat(map_types[0]))
        return {
            "outputs": [encode(it, parts, types) for it, types in zip(outputs, each, strict=False)],
            "written_inputs": [
                value["name"]
                for value in inputs
                if any(given[part] != before[part] for part in parts_of(value))
            ],
        }

    def answer(
        self, request: dict[str, Any], given: list[bytearray], parts: list[memoryview]
    ) -> Any:
        if request["do"] == "run":
            return self.run(request["inputs"], given, parts)
        self.session = None
        if request["do"] == "prepare":
            self.prepare(request, given)
        return {}


def failure(error: BaseException) -> dict[str, Any]:
    def one_line(cause: BaseException) -> str:
        text = SOURCE_PLACE.sub("", " ".join(str(cause).split())[: 20 * LONGEST_MESSAGE])
        return f"{type(cause).__name__}: {text}"[:LONGEST_MESSAGE]

    is_skip = isinstance(error, (unittest.SkipTest, NotImplementedError))
    text = one_line(error)
    if error.__cause__ is not None:
        text += f" (from {one_line(error.__cause__)})"
    kind = "unsupported" if is_skip or LACKS.search(str(error)) else "error"
    # JSON cannot carry half of a surrogate pair.
    return {kind: text.encode(errors="replace").decode()}


def main() -> None:
    bundled_modules, spec = sys.argv[1:]
    del sys.argv[1:]
    sys.path.append(bundled_modules)
    streams = Streams()
    while True:
        request, given = streams.receive()
        parts: list[memoryview] = []
        try:
            if request["do"] == "hello":
                server = Server(spec, request["options"])
                reply = server.hello()
            else:
                reply = server.answer(request, given, parts)
        except Exception as error:
            reply, parts = failure(error), []
        streams.send(reply | {"reply_to": request["id"]}, parts)


if __name__ == "__main__":
    main()
