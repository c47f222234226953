"""ONNX Runtime behind a toy optimiser. The passes that $FAULT names have a bug."""

import os

import numpy as np
import onnx
import onnxruntime as ort
from onnx import numpy_helper

FAULTS = os.environ.get("FAULT", "").split()


def constants_of(graph):
    fed = {port.name for port in graph.input}
    return {t.name: numpy_helper.to_array(t) for t in graph.initializer if t.name not in fed}


def become(node, op, *inputs):
    node.op_type = op
    node.input[:] = inputs


def sum_to_add(graph):
    for node in graph.node:
        if node.op_type == "Sum" and len(node.input) == 2:
            node.op_type = "Add"


def square(graph):
    """The faults: any exponent from 2 on is taken for 2, and a Sum of two becomes a Sub."""
    constants = constants_of(graph)
    for node in graph.node:
        if "sum_in_square" in FAULTS and node.op_type == "Sum" and len(node.input) == 2:
            node.op_type = "Sub"
        exponent = constants.get(node.input[1]) if node.op_type == "Pow" else None
        if exponent is None or exponent.shape != ():
            continue
        if exponent == 2 or ("square" in FAULTS and exponent > 2):
            become(node, "Mul", node.input[0], node.input[0])


def add_to_self(graph):
    """The fault: it dies on any Add of a square."""
    squares = {n.output[0] for n in graph.node if n.op_type == "Mul" and len(set(n.input)) == 1}
    for node in graph.node:
        if "add_to_self" in FAULTS and node.op_type == "Add" and squares & set(node.input):
            os.abort()


def nudge(graph):
    """The fault: it is a little less exact than float32."""
    factors = {name for node in graph.node if node.op_type == "Mul" for name in node.input}
    for tensor in graph.initializer if "nudge" in FAULTS else ():
        if tensor.data_type == onnx.TensorProto.FLOAT and tensor.name in factors:
            nudged = numpy_helper.to_array(tensor) * np.float32(1.000001)
            tensor.CopyFrom(numpy_helper.from_array(nudged, tensor.name))


PASSES = [square, sum_to_add, add_to_self, nudge]
optimizers = [rewrite.__name__ for rewrite in PASSES]


class Prepared:
    def __init__(self, model):
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self.session = ort.InferenceSession(model.SerializeToString(), options)

    def run(self, inputs, **_):
        names = [port.name for port in self.session.get_inputs()]
        return self.session.run(None, dict(zip(names, inputs, strict=True)))


def prepare(model, device="CPU", disabled_optimizers=()):
    for rewrite in PASSES:
        if rewrite.__name__ not in disabled_optimizers:
            rewrite(model.graph)
    return Prepared(model)
