"""Apache TVM's Relax, compiled for this CPU, behind ONNX's backend interface. It has no telemetry.

It uses TVM's own pipeline for a CPU, which folds and fuses, and it tunes nothing.
"""

import functools
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import tvm
from common import switched_off
from compiling import Prepared, Runner, check_ports, with_shapes_of
from standalone import repro_of
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

runtime_name = "TVM"
runtime_version = tvm.__version__

optimizers = ["FoldConstant", "FuseOps", "RewriteDataflowReshape", "StaticPlanBlockMemory"]

LACKS = re.compile(
    r"(?i)unsupported|not (yet |currently )?supported|not (yet )?implemented|only supports?"
    r"|does(n't| not) support|only .* supported|no value in Constant"
    # Its importer has to know the values that decide a shape.
    r"|must be a constant|cannot handle ShapeExpr|requires the input new shape to be Shape"
)


def array(y: Any) -> Any:
    # A result that it knows for a shape, or for one size, is not a tensor.
    if hasattr(y, "numpy"):
        return y.numpy()
    return np.array(y, np.int64 if isinstance(y, tuple) else None)


def decomposition(graph: onnx.GraphProto) -> Any:
    """The choice of pass decides the mode of BatchNormalization, whatever the node says."""
    if any(it.name == "training_mode" and it.i for node in graph.node for it in node.attribute):
        return relax.transform.DecomposeOpsForTraining()
    return relax.transform.DecomposeOpsForInference()


def load(
    model: onnx.ModelProto, folder: Path, inputs: list[Any], off: Collection[str] = ()
) -> Runner:
    module = decomposition(model.graph)(from_onnx(with_shapes_of(inputs, model)))
    target = tvm.target.Target({"kind": "llvm", "mcpu": tvm.target.codegen.llvm_get_system_cpu()})
    with tvm.transform.PassContext(disabled_pass=list(off)):
        program = tvm.compile(module, target, relax_pipeline=relax.get_default_pipeline(target))
    machine = relax.VirtualMachine(program, tvm.cpu())

    def run(inputs: list[Any]) -> list[Any]:
        outputs = machine["main"](*map(tvm.runtime.tensor, inputs))
        return [array(y) for y in (outputs if len(model.graph.output) > 1 else [outputs])]

    return run


repro = repro_of(load)


def prepare(
    model: onnx.ModelProto, device: str = "CPU", disabled_optimizers: Iterable[str] = ()
) -> Prepared:
    check_ports(model.graph)
    off = switched_off(disabled_optimizers, optimizers)
    return Prepared(model, functools.partial(load, off=off), LACKS)


def supports_device(device: str) -> bool:
    return device == "CPU"
