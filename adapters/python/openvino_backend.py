"""OpenVINO, behind ONNX's backend interface."""

import re
import sys
from typing import Any

import numpy as np
import onnx

# With this import failing, OpenVINO takes a stub in its place, and sends no telemetry.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

runtime_name = "OpenVINO"
runtime_version = openvino.get_version().split("-")[0]

CORE = openvino.Core()
LACKS = re.compile(
    r"No conversion rule found|[Uu]nsupported|not supported|[Oo]nly supports?|[Nn]ot [Ii]mplemented"
    r"|doesn't support|does not support"
)
# Each layer that an exception passes through puts a line of its own before the cause.
PLACE = re.compile(r"(Exception from|Check '.*?' failed at) \S+:\d+:?|\[ ?\w+ ?\] ", re.S)
# NumPy has none of these, and OpenVINO's binding hands over their bits as another type.
NARROW_TYPES = range(onnx.TensorProto.BFLOAT16, onnx.TensorProto.BFLOAT16 + 100)
# A model that passes strings through corrupts the heap, and a later case would get the blame.
REFUSED_TYPES = {onnx.TensorProto.STRING, *NARROW_TYPES}

repro = """\
import sys

sys.modules["openvino_telemetry"] = None  # So that it sends no telemetry.
import openvino


def run(path, feeds):
    core = openvino.Core()
    config = {"INFERENCE_PRECISION_HINT": "f32"}
    compiled = core.compile_model(core.read_model(path), "CPU", config)
    # It drops an input that no node reads, and may rename one that a node passes on.
    if len(compiled.inputs) != len(feeds):
        read = {name for port in compiled.inputs for name in port.get_names()}
        feeds = {name: x for name, x in feeds.items() if name in read}
    return list(compiled([x.copy() for x in feeds.values()]).to_tuple())
"""


def translated(error: Exception) -> Exception:
    message = PLACE.sub("", str(error)).split("To facilitate the conversion")[0].strip()
    return (NotImplementedError if LACKS.search(message) else RuntimeError)(message)


def check_ports(graph: onnx.GraphProto) -> None:
    for port in [*graph.input, *graph.output]:
        if not port.type.HasField("tensor_type"):
            raise NotImplementedError("only tensors can be inputs and outputs")
        if port.type.tensor_type.elem_type in REFUSED_TYPES:
            name = onnx.TensorProto.DataType.Name(port.type.tensor_type.elem_type).lower()
            raise NotImplementedError(f"the adapter takes no tensors of {name}")


class Prepared:
    def __init__(self, model: onnx.ModelProto, device: str) -> None:
        # By itself it picks bfloat16 on a processor that has it.
        config = {"INFERENCE_PRECISION_HINT": "f32"}
        self.compiled = CORE.compile_model(
            CORE.read_model(model.SerializeToString()), device, config
        )
        weights = {tensor.name for tensor in model.graph.initializer}
        self.names = [port.name for port in model.graph.input if port.name not in weights]

    def run(self, inputs: list[Any]) -> list[Any]:
        feeds, ports = inputs, self.compiled.inputs
        # It drops an input that no node reads, and may rename one that a node passes on.
        if len(ports) != len(feeds):
            read = {name for port in ports for name in port.get_names()}
            feeds = [x for name, x in zip(self.names, feeds, strict=True) if name in read]
        try:
            return [np.asarray(y) for y in self.compiled(feeds).to_tuple()]
        except Exception as error:
            raise translated(error) from None


def prepare(model: onnx.ModelProto, device: str = "CPU") -> Prepared:
    check_ports(model.graph)
    try:
        return Prepared(model, device)
    except Exception as error:
        raise translated(error) from None


def supports_device(device: str) -> bool:
    return device in CORE.available_devices


def device_name(device: str) -> str:
    return device if device == "CPU" else str(CORE.get_property(device, "FULL_DEVICE_NAME"))
