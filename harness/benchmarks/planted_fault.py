"""A `python:` backend: ONNX Runtime with one subtle fault at one node.

| Option | Is |
|---|---|
| `node` | The name of the node's first output. |
| `fault` | One of FAULTS, or a factor and a type, as in `1.01:float16`. |
| `fused` | If 1, the fault is a fusion's: it goes away when that output is the graph's. |
| `optimize` | If 1, ONNX Runtime optimises the graph. |
"""

import os
from collections.abc import Callable
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

Nodes = list[onnx.NodeProto]
Fault = Callable[[onnx.NodeProto], Nodes]


def with_constant(op: str, x: str, value: float, y: str, dtype: DTypeLike = np.float32) -> Nodes:
    constant = numpy_helper.from_array(np.array(value, dtype))
    return [
        helper.make_node("Constant", [], [f"{y}.constant"], value=constant),
        helper.make_node(op, [x, f"{y}.constant"], [y]),
    ]


def tf32(node: onnx.NodeProto) -> Nodes:
    """Veltkamp's splitting keeps 11 bits of each factor."""
    nodes = []
    for i, x in enumerate(node.input[:2]):
        short = node.input[i] = f"{node.output[0]}.factor{i}"
        nodes += with_constant("Mul", x, 2**13 + 1, f"{short}.large")
        nodes.append(helper.make_node("Sub", [f"{short}.large", x], [f"{short}.rest"]))
        nodes.append(helper.make_node("Sub", [f"{short}.large", f"{short}.rest"], [short]))
    return [*nodes, node]


def followed_by(op: str, value: float, dtype: DTypeLike = np.float32) -> Fault:
    def plant(node: onnx.NodeProto) -> Nodes:
        y = node.output[0]
        node.output[0] = f"{y}.right"
        return [node, *with_constant(op, node.output[0], value, y, dtype)]

    return plant


def epsilon(node: onnx.NodeProto) -> Nodes:
    """Makes it 1e-5 larger, in an attribute, or in the Add of a written-out normalisation."""
    for attribute in node.attribute:
        if attribute.name == "epsilon":
            attribute.f += 1e-5
            return [node]
    return followed_by("Add", 1e-5)(node)


def input_scale(node: onnx.NodeProto) -> Nodes:
    """For a QLinear op, whose second input is the scale of its first."""
    scale, node.input[1] = node.input[1], f"{node.output[0]}.scale"
    return [*with_constant("Mul", scale, 1.01, node.input[1]), node]


FAULTS = {
    "tf32": tf32,
    "scale": followed_by("Mul", 1 + 1e-4),
    "gross": followed_by("Mul", 1.5),
    "scale-f16": followed_by("Mul", 1.02, np.float16),
    "input-scale": input_scale,
    "epsilon": epsilon,
}


class Prepared:
    def __init__(self, model: onnx.ModelProto, optimize: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        if not optimize:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        # Between runs, its threads would spin on the cores that the caller needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def run(self, inputs: list[Any]) -> Any:
        names = [port.name for port in self.session.get_inputs()]
        return self.session.run(None, dict(zip(names, inputs, strict=True)))


def plant(holder: onnx.GraphProto | onnx.FunctionProto, output: str, fault: Fault) -> None:
    nodes: Nodes = []
    for own in holder.node:
        for attribute in own.attribute:
            if attribute.HasField("g"):
                plant(attribute.g, output, fault)
        nodes += fault(own) if own.output[0] == output else [own]
    copied = helper.make_graph(nodes, "nodes", [], [])
    del holder.node[:]
    holder.node.extend(copied.node)


def prepare(
    model: onnx.ModelProto,
    device: str,
    node: str | int,
    fault: str | float,
    fused: int = 0,
    optimize: int = 0,
) -> Prepared:
    # Options that look like numbers arrive as numbers.
    node, (factor, _, dtype) = str(node), str(fault).partition(":")
    spoil = FAULTS.get(factor) or followed_by("Mul", float(factor), dtype or "float32")
    if not (fused and node in {port.name for port in model.graph.output}):
        for holder in (model.graph, *model.functions):
            plant(holder, node, spoil)
    return Prepared(model, bool(optimize))
