"""MNN and its converter, behind ONNX's backend interface.

The package's `MNN.tools` installs a logging client when it is imported, and reports each
conversion. So this uses only the two native modules beneath it, which do neither.
"""

import functools
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import _mnncengine as engine
import _tools as converter
import numpy as np
import onnx
from common import fed_names, output_names, switched_off
from compiling import (
    Prepared,
    Runner,
    captured_output,
    check_ports,
    ending,
    limit_memory,
    saved,
    stored_as,
)
from standalone import repro_of

runtime_name = "MNN"
runtime_version = engine.version()

STORAGE = {"float16": "float32", "float64": "float32"} | dict.fromkeys(
    ["bool", "int16", "uint16", "uint32", "int64", "uint64"], "int32"
)
storage_types = STORAGE
TYPES = {
    "float32": engine._expr.dtype.float,
    "int32": engine._expr.dtype.int,
    "int8": engine._expr.dtype.int8,
    "uint8": engine._expr.dtype.uint8,
}
# Each is an option of the converter, and is on by default.
optimizers = ["alignDenormalizedValue", "convertMatmulToConv", "useGeluApproximation"]

LACKS = re.compile(
    r"(?i)not support|n't support|unsupport|only support|not implement|Create execution error"
)
# What the converter prints when all is well, and the time and the line that precede a message.
CHATTER = re.compile(
    r"^(The device supports|Don't has bizCode|Start to|Converted|\w+Tensors ?:|Check it out).*"
    r"|^.*ONNX Model .*|\[[\d:]+\] \S*:\d+: ",
    re.M,
)


def failure(what: str, printed: str) -> RuntimeError:
    lines = dict.fromkeys(filter(None, map(str.strip, CHATTER.sub("", printed).splitlines())))
    return RuntimeError("; ".join([what, *lines]))


def convert(path: str, off: Collection[str]) -> str:
    words = ["mnnconvert", "-f", "ONNX", "--modelFile", path, "--MNNModel", f"{path}.mnn"]
    with captured_output() as printed:
        # The converter keeps state from one model to the next, so each gets a process.
        if (child := os.fork()) == 0:
            try:
                converter.mnnconvert([*words, *(f"--{name}=0" for name in off)])
                printed()
            finally:
                os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status != 0 or "Converted Success" not in printed():
            raise failure(ending("the converter", status), printed())
    return f"{path}.mnn"


def variable(x: Any) -> Any:
    x = stored_as(STORAGE.get(x.dtype.name, x.dtype), x)
    return engine._expr.const(x.ctypes.data, list(x.shape), engine._expr.NCHW, TYPES[x.dtype.name])


def array(y: Any) -> Any:
    if y.data_format == engine._expr.NC4HW4:
        y = engine._expr.convert(y, engine._expr.NCHW)
    if 0 in y.shape:
        return np.empty(y.shape, next(name for name, it in TYPES.items() if it == y.dtype))
    return np.array(y.read()).reshape(y.shape)


def load(model: onnx.ModelProto, folder: Path, _: list[Any], off: Collection[str] = ()) -> Runner:
    limit_memory(0, model.ByteSize())
    path = convert(saved(model, folder), off)
    ports = fed_names(model.graph), output_names(model.graph)
    expr = engine._expr
    modes = expr.MemoryMode.Normal, expr.PowerMode.Normal, expr.PrecisionMode.High
    with captured_output() as printed:
        try:
            # Not for training, for any shape, with no weights packed early, and on one thread.
            module = engine._nn.load_module_from_file(
                None, *ports, path, False, True, False, expr.Backend.CPU, *modes, 1
            )
        except Exception:
            raise failure("the converted model does not load", printed()) from None

    def run(inputs: list[Any]) -> list[Any]:
        with captured_output() as printed:
            outputs = module.onForward([variable(x) for x in inputs])
            if len(outputs) != len(ports[1]) or not all(y.valid for y in outputs):
                raise failure("the run failed", printed())
            return [array(y) for y in outputs]

    return run


repro = repro_of(load)


def prepare(
    model: onnx.ModelProto, device: str = "CPU", disabled_optimizers: Iterable[str] = ()
) -> Prepared:
    check_ports(model.graph)
    off = switched_off(disabled_optimizers, optimizers)
    return Prepared(model, functools.partial(load, off=off), LACKS, takes_any_shape=True)


def supports_device(device: str) -> bool:
    return device == "CPU"
