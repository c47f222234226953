"""ONNX's evaluator, where $SUBTLE maps an op to an expression in its result y and inputs x.

The expression may also read `graph`, to act only on some models, and the model's `inputs`.
"""

import json
import os

import numpy as np
from onnx.reference import ReferenceEvaluator

working_precision = os.environ.get("CLAIM", "f32")


def half(x):
    return x.astype(np.float16).astype(x.dtype)


def spoil(node, expression, graph, inputs):
    run = node.run

    def spoilt(*x, **options):
        y = run(*x, **options)[0]
        names = {"np": np, "half": half, "graph": graph, "x": x, "y": y, "inputs": inputs}
        return (np.asarray(eval(expression, names), y.dtype),)

    node.run = spoilt


class Prepared:
    def __init__(self, model):
        self.names = [value.name for value in model.graph.input]
        self.evaluator = ReferenceEvaluator(model)
        self.inputs = {}
        faults = json.loads(os.environ["SUBTLE"])
        for node in self.evaluator.rt_nodes_:
            if node.op_type in faults:
                spoil(node, faults[node.op_type], model.graph, self.inputs)

    def run(self, inputs, **_):
        self.inputs.update(zip(self.names, inputs, strict=True))
        return self.evaluator.run(None, dict(self.inputs))


def prepare(model, device="CPU", **_):
    return Prepared(model)
