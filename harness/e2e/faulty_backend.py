"""ONNX's reference evaluator as an onnx.backend, with the fault that $FAULT names."""

import os
import time

import numpy as np
from onnx.reference import ReferenceEvaluator


def crash(*_):
    os.abort()


def hang(*_):
    time.sleep(1000)


def without_last_element(y):
    y = y.copy()
    y.flat[-1] = 0
    return y


# A node's text, and what the backend makes of its result and inputs.
FAULTS = {
    "Add(a, b)": lambda y, a, b: y * np.float32(1.01),
    "Sub(a, b)": lambda y, a, b: b - a,
    "Mul(a, b)": lambda y, a, b: a * b.T,
    "Max(a, b)": lambda y, a, b: np.minimum(a, b),
    "Mean(a, b)": lambda y, a, b: a + b,
    "PRelu(a, b)": lambda y, a, b: a * b,
    "MatMul(a, b)": lambda y, a, b: b @ a,
    "Gemm<transB = 1>(a, b)": lambda y, a, b: a @ b,
    "Relu(a)": lambda y, a: np.abs(a),
    "LeakyRelu(a)": lambda y, a: np.maximum(a, 0),
    "Sigmoid(a)": lambda y, a: a / 5 + 0.5,
    "Exp(a)": lambda y, a: np.exp2(a),
    "Erf(a)": lambda y, a: np.where(a < 0, np.float32("nan"), y),
    "Round(a)": lambda y, a: np.floor(a),
    "Softmax(a)": lambda y, a: np.exp(a) / np.exp(a).sum(0),
    "Transpose(a)": lambda y, a: a,
    "Concat<axis = 0>(a, b)": lambda y, a, b: np.hstack([a, b]),
    "ReduceMean(a)": lambda y, a: y * 16 / 15,
    "Neg(a)": lambda y, a: without_last_element(y),
    "Abs(a)": lambda y, a: y.astype(np.float64),
    "Sin(a)": lambda y, a: 1 / 0,
    "Cos(a)": crash,
    "Tan(a)": hang,
}


def op_of(call):
    return call.split("(")[0].split("<")[0]


def spoil(node, fault):
    run = node.run
    node.run = lambda *inputs, **options: (fault(run(*inputs, **options)[0], *inputs),)


class Prepared:
    def __init__(self, model):
        self.names = [value.name for value in model.graph.input]
        self.evaluator = ReferenceEvaluator(model)
        fault = os.environ["FAULT"]
        products = {node.output[0] for node in model.graph.node if node.op_type == "Mul"}
        for node in self.evaluator.rt_nodes_:
            if fault in FAULTS and node.op_type == op_of(fault):
                spoil(node, FAULTS[fault])
            if fault == "fusion" and node.op_type == "Add" and node.input[0] in products:
                spoil(node, lambda y, product, addend: product - addend)

    def run(self, inputs, **_):
        return self.evaluator.run(None, dict(zip(self.names, inputs, strict=True)))


def prepare(model, device="CPU", **_):
    return Prepared(model)


def supports_device(device):
    return device == "CPU"
