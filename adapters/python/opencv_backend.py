"""OpenCV's dnn module, behind ONNX's backend interface. It has no telemetry."""

import re
from typing import Any

import cv2
import numpy as np
import onnx

runtime_name = "OpenCV"
runtime_version = cv2.__version__

LACKS = re.compile(r"[Uu]nsupported|not supported|not implemented|Can't create layer|[Oo]nly supp")
PLACE = re.compile(r"OpenCV\(\S+\) \S+:\d+: error: |^> ?", re.M)
# Those that its binding carries between NumPy and cv::Mat.
TYPES = {"bool", "float16", "float32", "float64"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}

repro = """\
import cv2
import onnx


def run(path, feeds):
    net = cv2.dnn.readNetFromONNX(str(path))
    for name, x in feeds.items():
        net.setInput(cv2.Mat(x, wrap_channels=False), name)
    return list(net.forward([port.name for port in onnx.load(path).graph.output]))
"""


def translated(error: Exception) -> Exception:
    message = PLACE.sub("", str(error)).strip()
    return (NotImplementedError if LACKS.search(message) else RuntimeError)(message)


def check_ports(graph: onnx.GraphProto) -> None:
    for port in [*graph.input, *graph.output]:
        if not port.type.HasField("tensor_type"):
            raise NotImplementedError("only tensors can be inputs and outputs")
        number = port.type.tensor_type.elem_type
        if number and (name := onnx.helper.tensor_dtype_to_np_dtype(number).name) not in TYPES:
            name = "string" if name == "object" else name
            raise NotImplementedError(f"the adapter takes no tensors of {name}")


class Prepared:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.net = cv2.dnn.readNetFromONNX(np.frombuffer(model.SerializeToString(), np.uint8))
        weights = {tensor.name for tensor in model.graph.initializer}
        self.inputs = [port.name for port in model.graph.input if port.name not in weights]
        self.outputs = [port.name for port in model.graph.output]

    def run(self, inputs: list[Any]) -> list[Any]:
        try:
            for name, x in zip(self.inputs, inputs, strict=True):
                # Otherwise the last axis of a tensor of rank 3 is taken for an image's channels.
                self.net.setInput(cv2.Mat(x, wrap_channels=False), name)
            return list(self.net.forward(self.outputs))
        except cv2.error as error:
            raise translated(error) from None


def prepare(model: onnx.ModelProto, device: str = "CPU") -> Prepared:
    check_ports(model.graph)
    try:
        return Prepared(model)
    except cv2.error as error:
        raise translated(error) from None


def supports_device(device: str) -> bool:
    return device == "CPU"
