"""tract, behind ONNX's backend interface. It has no telemetry."""

import os
import re
from pathlib import Path
from typing import Any

import onnx
import tract
from compiling import Prepared, Runner, check_ports, saved, with_shapes_of
from standalone import repro_of

runtime_name = "tract"
runtime_version = tract.version()

LACKS = re.compile(
    r"Unimplemented|[Uu]nsupported|not (yet )?supported|not (yet )?implemented|[Oo]nly supports?"
    r"|does(n't| not) support|only .* (is|are) supported|Unknown (scatter reduction|DatumType)"
    # It has to know every shape before the run, and so the values that decide one.
    r"|([Ee]xpect|Need|must be|only if|are not)[\w ]* (const|known scalar|determined)"
    r"|shape input is variable|can not be typed|scale: None, sizes: None"
)

# Otherwise each message ends in a backtrace, which is slow to make.
os.environ["RUST_LIB_BACKTRACE"] = "0"


def array(y: Any) -> Any:
    try:
        return y.to_numpy()
    except tract.TractError as error:
        if "TDim" not in str(error):
            raise
        # It holds an int64 that may be a size in a type of its own.
        return y.convert_to(tract.DatumType.I64).to_numpy()


def load(model: onnx.ModelProto, folder: Path, inputs: list[Any]) -> Runner:
    path = saved(with_shapes_of(inputs, model), folder)
    runnable = tract.onnx().load(path).into_model().into_runnable()
    return lambda inputs: [array(y) for y in runnable.run(inputs)]


repro = repro_of(load)


def prepare(model: onnx.ModelProto, device: str = "CPU") -> Prepared:
    check_ports(model.graph)
    return Prepared(model, load, LACKS)


def supports_device(device: str) -> bool:
    return device == "CPU"
