"""Makes a backend of a runtime that first converts or compiles a model.

An adapter gives `load(model, folder, ...)`, which may write to the folder, and returns a function
from the inputs to the outputs. Both are lists, in the graph's order.
"""

import contextlib
import ctypes
import os
import re
import resource
import signal
import subprocess
import tempfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from common import fed_ports, type_name

Runner = Callable[[list[Any]], list[Any]]
Loader = Callable[[onnx.ModelProto, Path, list[Any]], Runner]

INTEGERS = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
NUMPY_TYPES = {"bool", "float16", "float32", "float64", *INTEGERS}
# Each holds its own copy of the weights.
SHAPES_KEPT = 4
# What a converter may take: this many bytes, and this many copies of the model.
SPARE_MEMORY = 4 << 30
MODEL_COPIES = 16


def check_ports(graph: onnx.GraphProto, types: Collection[str] = NUMPY_TYPES) -> None:
    for port in [*fed_ports(graph), *graph.output]:
        if port.type.WhichOneof("value") not in ("tensor_type", None):
            raise NotImplementedError("only tensors can be inputs and outputs")
        if (name := type_name(port)) and name not in types:
            raise NotImplementedError(f"the adapter takes no tensors of {name}")


def gpu_index(device: str, default: int = 0) -> int:
    """The option `device` as a number, or -1. A backend gets `CPU` when no device is named."""
    return default if device == "CPU" else int(device) if device.isdigit() else -1


def forget_symbols(graph: onnx.GraphProto) -> None:
    for port in [*graph.input, *graph.value_info, *graph.output]:
        for dim in port.type.tensor_type.shape.dim:
            if dim.HasField("dim_param") or dim.dim_value < 0:
                dim.Clear()
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                forget_symbols(attribute.g)


def with_shapes_of(inputs: list[Any], given: onnx.ModelProto) -> onnx.ModelProto:
    """A copy of the model whose inputs have these shapes, and in which no weight is an input."""
    model = onnx.ModelProto()
    model.CopyFrom(given)
    ports = [
        onnx.helper.make_tensor_value_info(port.name, port.type.tensor_type.elem_type, x.shape)
        for port, x in zip(fed_ports(given.graph), inputs, strict=True)
    ]
    del model.graph.input[:]
    model.graph.input.extend(ports)
    # Before this version, every weight has to be listed as an input.
    model.ir_version = max(model.ir_version, 4)
    forget_symbols(model.graph)
    return model


def saved(model: onnx.ModelProto, folder: Path) -> str:
    onnx.save(model, folder / "model.onnx")
    return str(folder / "model.onnx")


def stored_as(dtype: Any, x: Any) -> Any:
    """An integer that does not fit saturates, so that the end of a Slice stays far away."""
    if x.dtype.kind in "iu" and np.dtype(dtype).kind in "iu":
        held, given = np.iinfo(dtype), np.iinfo(x.dtype)
        x = np.clip(x, max(held.min, given.min), min(held.max, given.max))
    return np.array(x, dtype, order="C")


@contextlib.contextmanager
def captured_output() -> Iterator[Callable[[], str]]:
    """For native code that prints why it failed. Gives a function that reads what was printed."""
    kept = {stream: os.dup(stream) for stream in (1, 2)}
    with tempfile.TemporaryFile() as log:

        def printed() -> str:
            ctypes.CDLL(None).fflush(None)
            log.seek(0)
            return log.read().decode(errors="replace")

        ctypes.CDLL(None).fflush(None)
        for stream in kept:
            os.dup2(log.fileno(), stream)
        try:
            yield printed
        finally:
            ctypes.CDLL(None).fflush(None)
            for stream, copy in kept.items():
                os.dup2(copy, stream)
                os.close(copy)


def ending(tool: str, status: int) -> str:
    return f"{tool} died of {signal.Signals(-status).name}" if status < 0 else f"{tool} failed"


def limit_memory(process: int, model_size: int) -> None:
    """On some small models, a converter takes memory until the system kills something."""
    limit = SPARE_MEMORY + MODEL_COPIES * model_size
    most = resource.getrlimit(resource.RLIMIT_DATA)[1]
    if most == resource.RLIM_INFINITY or limit < most:
        resource.prlimit(process, resource.RLIMIT_DATA, (limit, most))


def call_tool(program: Path, file: Path, *options: str, **env: str) -> tuple[int, str]:
    """Runs a converter in a file's folder. Gives its exit status, and all that it printed."""
    with subprocess.Popen(
        [program, file.name, *options],
        cwd=file.parent,
        env=os.environ | env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as tool:
        limit_memory(tool.pid, file.stat().st_size)
        printed = tool.communicate()[0]
    return tool.returncode, printed.decode(errors="replace")


class Prepared:
    """Loads the model when its inputs come, and again for other shapes unless `takes_any_shape`.

    A failure is `unsupported` if `lacks` finds words in its message.
    """

    def __init__(
        self,
        model: onnx.ModelProto,
        load: Loader,
        lacks: re.Pattern[str],
        *,
        takes_any_shape: bool = False,
    ) -> None:
        self.model, self.load, self.lacks = model, load, lacks
        self.takes_any_shape = takes_any_shape
        self.runners: dict[object, Runner] = {}

    def runner_for(self, inputs: list[Any]) -> Runner:
        key = None if self.takes_any_shape else tuple(x.shape for x in inputs)
        if key not in self.runners:
            if len(self.runners) == SHAPES_KEPT:
                del self.runners[next(iter(self.runners))]
            with tempfile.TemporaryDirectory() as folder:
                self.runners[key] = self.load(self.model, Path(folder), inputs)
        return self.runners[key]

    def run(self, inputs: list[Any]) -> list[Any]:
        try:
            return self.runner_for(inputs)(inputs)
        except Exception as error:
            # Those two words are Python's, for a mistake in a converter.
            if self.lacks.search(str(error).replace("unsupported operand type", "")):
                raise NotImplementedError(str(error)) from None
            raise
