"""One node with its inputs and its formula, and the numbers that such nodes are made from."""

import math
import zlib

import ml_dtypes
import numpy as np
from onnx import helper, numpy_helper

FLOATS = (np.float32, np.float16)
HALVES = (np.float16, ml_dtypes.bfloat16)
WITHOUT_WEIGHTS = {
    "GroupQueryAttention",
    "MultiHeadAttention",
    "PagedAttention",
    "SparseAttention",
    "LinearAttention",
    "GatedDeltaNet",
}
rng = np.random.default_rng(0)


def reseed(name):
    """Each family has numbers of its own, so that a new case in one changes no other."""
    rng.bit_generator.state = np.random.PCG64(zlib.crc32(name.encode())).state


def normal(*shape, type=np.float32, scale=1.0):
    return (scale * rng.standard_normal(shape)).astype(type)


def positive(*shape, type=np.float32, scale=0.05):
    return np.asarray(scale * rng.uniform(0.5, 1.5, shape)).astype(type)


def codes(*shape, type=np.uint8):
    return rng.integers(np.iinfo(type).min, np.iinfo(type).max + 1, shape).astype(type)


def i32(values):
    return np.array(values, np.int32)


def is_float(x):
    return x is not None and (x.dtype.kind == "f" or x.dtype == ml_dtypes.bfloat16)


def softmax(x, axis=-1):
    weights = np.exp(x - x.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x):
    return x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))


def tanh_gelu(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def plus(x, term):
    return x if term is None else x + term


class Node:
    """The formula has the op's name. It gets floats as float64, and the attributes by name.

    Its float results are rounded to the type of the first float input, unless they are float32.
    `not_onnxruntime` says why ONNX Runtime on a CPU cannot confirm them, so that an expansion must.
    """

    def __init__(self, formula, *inputs, outputs=1, not_onnxruntime=None, **attributes):
        self.op = formula.__name__
        self.formula = formula
        self.inputs = [None if x is None else np.asarray(x) for x in inputs]
        self.outputs = range(outputs) if isinstance(outputs, int) else outputs
        self.not_onnxruntime = not_onnxruntime
        self.attributes = attributes

    def feeds(self):
        """By name. A layer's other inputs are weights, which a runtime may prepack."""
        given = self.inputs if self.op in WITHOUT_WEIGHTS else self.inputs[:1]
        return {f"x{i}": x for i, x in enumerate(given) if x is not None}

    def expected(self):
        wide = [x.astype(np.float64) if is_float(x) else x for x in self.inputs]
        results = self.formula(*wide, **self.attributes)
        results = results if isinstance(results, tuple) else (results,)
        narrow = next((x.dtype for x in self.inputs if is_float(x)), None)
        chosen = [np.asarray(results[i]) for i in self.outputs]
        return [y.astype(narrow) if y.dtype == np.float64 else y for y in chosen]

    def model(self, outputs=()):
        def port(name, x):
            return helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
            )

        names = ["" if x is None else f"x{i}" for i, x in enumerate(self.inputs)]
        results = [f"y{i}" if i in self.outputs else "" for i in range(max(self.outputs) + 1)]
        domain = "" if self.op == "SimplifiedLayerNormalization" else "com.microsoft"
        feeds = self.feeds()
        weights = zip(self.inputs, names, strict=True)
        graph = helper.make_graph(
            [helper.make_node(self.op, names, results, domain=domain, **self.attributes)],
            self.op,
            [port(name, x) for name, x in feeds.items()],
            [port(f"y{i}", y) for i, y in zip(self.outputs, outputs, strict=True)],
            [numpy_helper.from_array(x, name) for x, name in weights if name and name not in feeds],
        )
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, ir_version=10, opset_imports=opsets)


NO_KERNEL = {"not_onnxruntime": "it has no CPU kernel for this"}
