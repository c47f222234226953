"""ONNX's version converter, behind ONNX's backend interface."""

import contextlib
import inspect
import re
from collections.abc import Iterable

import onnx
import onnx.version_converter
import rewriting
from common import switched_off

runtime_name = "ONNX's version converter"
runtime_version = onnx.__version__

optimizers = ["convert_down", "convert_up"]

# ONNX Runtime has kernels for nearly every op from the first of these opsets to the second.
OLDEST, NEWEST = 7, 27
# The converter refuses by failing an assertion, and these words tell that from a broken one.
REFUSALS = re.compile(
    r"No Adapter|No Previous Version|unallowed for|must have value|can't express"
    r"|is a param instead|not supported|[Cc]annot be (converted|represented)"
)
ASSERTION = re.compile(r"\S+:\d+: \w+: Assertion `.*?` failed: ")


def opset_of(model: onnx.ModelProto) -> int:
    """Zero for a model that does not import the standard domain."""
    return max((it.version for it in model.opset_import if it.domain in ("", "ai.onnx")), default=0)


def convert_down(model: onnx.ModelProto) -> onnx.ModelProto:
    """To the oldest opset that the converter can reach."""
    for opset in range(OLDEST, opset_of(model)):
        with contextlib.suppress(RuntimeError, onnx.version_converter.ConvertError):
            return onnx.version_converter.convert_version(model, opset)
    return model


def convert_up(model: onnx.ModelProto, opset: int = NEWEST) -> onnx.ModelProto:
    is_older = 0 < opset_of(model) < opset
    return onnx.version_converter.convert_version(model, opset) if is_older else model


repro = rewriting.repro(f"""import contextlib
import onnx.version_converter

OLDEST, NEWEST = {OLDEST}, {NEWEST}


{inspect.getsource(opset_of)}

{inspect.getsource(convert_down)}

{inspect.getsource(convert_up)}

def rewrite(model):
    return convert_up(convert_down(model))
""")


def convert(model: onnx.ModelProto, opset: int | None, off: set[str]) -> onnx.ModelProto:
    """With no opset, down and then up, so that every model tests both directions."""
    own = opset_of(model)
    try:
        if opset is not None:
            direction = "convert_down" if opset < own else "convert_up"
            is_idle = direction in off or own in (0, opset)
            return model if is_idle else onnx.version_converter.convert_version(model, opset)
        if "convert_down" not in off:
            model = convert_down(model)
        return model if "convert_up" in off else convert_up(model)
    except RuntimeError as error:
        kind = NotImplementedError if REFUSALS.search(str(error)) else RuntimeError
        raise kind(ASSERTION.sub("", str(error))) from None


def prepare(
    model: onnx.ModelProto,
    device: str = "CPU",
    opset: int | None = None,
    disabled_optimizers: Iterable[str] = (),
) -> rewriting.Prepared:
    newest = onnx.defs.onnx_opset_version()
    if opset is not None and not (type(opset) is int and 1 <= opset <= newest):
        raise ValueError(f"opset must be a whole number from 1 to {newest}, not {opset!r}")
    off = switched_off(disabled_optimizers, optimizers)
    return rewriting.Prepared(model, lambda copy: convert(copy, opset, off))


def supports_device(device: str) -> bool:
    return device == "CPU"


def device_name(device: str) -> str:
    return rewriting.device_name(runtime_name, runtime_version)
