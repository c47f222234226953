"""What the adapters of rewriters and of compilers both need."""

from collections.abc import Collection, Iterable

import onnx


def switched_off(disabled: Iterable[str], optimizers: Collection[str]) -> set[str]:
    """The tools ignore a name that they do not know, which would leave a mistyped pass on."""
    names = set(disabled) - {""}
    if unknown := sorted(names - set(optimizers)):
        raise ValueError(f"there is no optimiser named {', '.join(unknown)}")
    return names


def fed_ports(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    weights = {tensor.name for tensor in graph.initializer}
    return [port for port in graph.input if port.name not in weights]


def fed_names(graph: onnx.GraphProto) -> list[str]:
    return [port.name for port in fed_ports(graph)]


def output_names(graph: onnx.GraphProto) -> list[str]:
    return [port.name for port in graph.output]


def type_name(port: onnx.ValueInfoProto) -> str:
    """NumPy's name for the type of the elements, or "" if the model declares none."""
    number = port.type.tensor_type.elem_type
    name = onnx.helper.tensor_dtype_to_np_dtype(number).name if number else ""
    return "string" if name == "object" else name
