"""onnxslim, behind ONNX's backend interface."""

import os
from collections.abc import Iterable

import onnx
import rewriting
from common import switched_off

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxslim
from onnxslim.core.optimization import OptimizationSettings
from onnxslim.core.pattern.registry import get_fusion_patterns

runtime_name = "onnxslim"
runtime_version = onnxslim.__version__

PATTERNS = list(get_fusion_patterns())
# This stage only applies the patterns, which are switched one by one.
FUSION = "graph_fusion"
STAGES = [name for name in OptimizationSettings.keys() if name != FUSION]  # noqa: SIM118
optimizers = ["shape_inference", *STAGES, *PATTERNS]

repro = rewriting.repro(
    """import onnxslim


def rewrite(model):
    return onnxslim.slim(model)
""",
    drops_inputs=True,
)


def slim(model: onnx.ModelProto, off: set[str]) -> onnx.ModelProto:
    result: onnx.ModelProto = onnxslim.slim(
        model,
        skip_optimizations=[*off.intersection(STAGES), *[FUSION] * off.issuperset(PATTERNS)],
        skip_fusion_patterns=list(off.intersection(PATTERNS)),
        no_shape_infer="shape_inference" in off,
    )
    return result


def prepare(
    model: onnx.ModelProto, device: str = "CPU", disabled_optimizers: Iterable[str] = ()
) -> rewriting.Prepared:
    off = switched_off(disabled_optimizers, optimizers)
    return rewriting.Prepared(model, lambda copy: slim(copy, off), drops_inputs=True)


def supports_device(device: str) -> bool:
    return device == "CPU"


def device_name(device: str) -> str:
    return rewriting.device_name(runtime_name, runtime_version)
