"""onnx-simplifier, behind ONNX's backend interface."""

import os
from collections.abc import Iterable

import onnx
import rewriting
from common import switched_off

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxsim
from onnxsim import onnxsim_cpp2py_export as core

runtime_name = "onnxsim"
runtime_version = onnxsim.__version__.removeprefix("v")


def default_passes() -> list[str]:
    # The passes that onnxsim adds to those of ONNX's optimiser are unlisted until this call.
    core._list_other_optimizers()
    # The last one runs by default too, though it is listed with those that do not.
    return [*core._list_optimizers(), "fuse_matmul_add_bias_into_gemm_batched"]


TIDYING = {"eliminate_deadend", "eliminate_unused_initializer", "extract_constant_to_initializer"}
PASSES = sorted(default_passes(), key=lambda name: name not in TIDYING)
optimizers = ["shape_inference", "constant_folding", *PASSES]

repro = rewriting.repro("""import onnxsim


def rewrite(model):
    return onnxsim.simplify(model)[0]
""")


def simplify(model: onnx.ModelProto, off: set[str]) -> onnx.ModelProto:
    result: onnx.ModelProto = onnxsim.simplify(
        model,
        perform_optimization=not off.issuperset(PASSES),
        skipped_optimizers=list(off.intersection(PASSES)),
        skip_constant_folding="constant_folding" in off,
        skip_shape_inference="shape_inference" in off,
    )[0]
    return result


def prepare(
    model: onnx.ModelProto, device: str = "CPU", disabled_optimizers: Iterable[str] = ()
) -> rewriting.Prepared:
    off = switched_off(disabled_optimizers, optimizers)
    return rewriting.Prepared(model, lambda copy: simplify(copy, off))


def supports_device(device: str) -> bool:
    return device == "CPU"


def device_name(device: str) -> str:
    return rewriting.device_name(runtime_name, runtime_version)
