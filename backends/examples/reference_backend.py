"""ONNX's reference evaluator, behind ONNX's backend interface."""

from typing import Any

import onnx
from onnx.reference import ReferenceEvaluator

runtime_name = "ONNX's reference evaluator"
runtime_version = onnx.__version__

# How a finding's script runs a model without this project.
repro = """\
import onnx
from onnx.reference import ReferenceEvaluator


def run(path, feeds):
    return ReferenceEvaluator(onnx.load(path)).run(None, feeds)
"""


class Prepared:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.evaluator = ReferenceEvaluator(model)
        weights = {tensor.name for tensor in model.graph.initializer}
        self.names = [port.name for port in model.graph.input if port.name not in weights]

    def run(self, inputs: list[Any]) -> Any:
        return self.evaluator.run(None, dict(zip(self.names, inputs, strict=True)))


def prepare(model: onnx.ModelProto, device: str = "CPU") -> Prepared:
    return Prepared(model)


def supports_device(device: str) -> bool:
    return device == "CPU"
