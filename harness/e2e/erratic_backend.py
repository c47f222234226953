"""ONNX Runtime, with the misbehaviour that the option `habit` names.

A habit may also be "do STATEMENT", which can change the outputs `y` or the inputs `x` after each
run.
`seen` holds the shape of the first input in each run of the session.
"""

import os
import random

import numpy as np
import onnx
from onnx import helper
from optimizing_backend import Prepared

# Each process draws its own numbers, as a race would.
CHANCE = random.SystemRandom()
leaked = []


def shift_argmax(model):
    for position, node in reversed(list(enumerate(model.graph.node))):
        if node.op_type == "ArgMax":
            name, node.output[0] = node.output[0], f"{node.output[0]}.right"
            shift = helper.make_node("Constant", [], [f"{name}.shift"], value_int=1000)
            add = helper.make_node("Add", [node.output[0], shift.output[0]], [name])
            model.graph.node.insert(position + 1, add)
            model.graph.node.insert(position + 1, shift)


def saturated_product(a, b):
    """As x86 does without VNNI: each two products are added in 16 bits."""
    terms = a.astype(np.int32)[:, :, None] * b.astype(np.int32)
    pairs = terms[:, ::2] + terms[:, 1::2]
    return np.clip(pairs, -(2**15), 2**15 - 1).sum(1, dtype=np.int32)


def sorted_by_index(values, indices):
    order = np.argsort(indices)
    return np.take_along_axis(values, order, -1), np.take_along_axis(indices, order, -1)


class Evaluated:
    """`changes` gives a node's outputs from its right ones and its inputs."""

    def __init__(self, model, **changes):
        from onnx.reference import ReferenceEvaluator

        self.evaluator = ReferenceEvaluator(model)
        weights = {tensor.name for tensor in model.graph.initializer}
        self.names = [port.name for port in model.graph.input if port.name not in weights]
        for node in self.evaluator.rt_nodes_:
            if change := changes.get(node.op_type):
                node.run = lambda *x, run=node.run, change=change: change(run(*x), *x)

    def run(self, inputs):
        return self.evaluator.run(None, dict(zip(self.names, inputs, strict=True)))


EVALUATED = {
    "zero-sub": {"Sub": lambda y, *_: (np.zeros_like(y[0]),)},
    "no-mask": {"Where": lambda _, hides, mask, x: (x,)},
    "saturates": {"MatMulInteger": lambda _, a, b: (saturated_product(a, b),)},
    "other-order": {"TopK": lambda y, *_: sorted_by_index(*y)},
}


class Erratic(Prepared):
    def __init__(self, model, habit):
        if habit == "argmax":
            shift_argmax(model)
        super().__init__(model)
        if habit == "zeros-untraced" and len(model.graph.output) == 1 < len(model.graph.node):
            habit = "zeros"
        self.habit, self.seen = habit, []
        self.is_spoilt = habit == "leaks" and bool(leaked) and leaked.pop()
        leaked[:] = [any(node.op_type == "Sub" for node in model.graph.node)]

    def run(self, inputs, **_):
        outputs = super().run(inputs)
        is_unlucky = CHANCE.random() < 0.1
        if self.habit == "aborts" and is_unlucky:
            os.abort()
        if self.is_spoilt or (self.habit == "garbage" and is_unlucky):
            return [y + y.dtype.type(100) for y in outputs]
        self.seen.append(inputs[0].shape)
        if self.habit.startswith("do "):
            names = {"np": np, "os": os, "chance": CHANCE, "seen": self.seen}
            exec(self.habit.removeprefix("do "), names | {"x": inputs, "y": outputs})
        if self.habit == "zero-second":
            outputs[1] = np.zeros_like(outputs[1])
        is_blank = self.habit == "zeros" or (self.habit == "tires" and len(self.seen) > 2)
        return [np.zeros_like(y) for y in outputs] if is_blank else outputs


def prepare(model: onnx.ModelProto, device, habit):
    return Evaluated(model, **EVALUATED[habit]) if habit in EVALUATED else Erratic(model, habit)
