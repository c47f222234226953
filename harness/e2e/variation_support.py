"""Small models with free dimensions, and the commands that try them."""

import re

import numpy as np
import onnx
from onnx import numpy_helper
from subtle_support import erratic

RANDOM = np.random.default_rng(7)


def normal(*shape):
    return (RANDOM.standard_normal(shape) / np.sqrt(shape[0])).astype("f")


WEIGHTS = {
    "w": normal(8, 8),
    "filters": normal(4, 2, 3, 3),
    "table": RANDOM.standard_normal((3000, 8)).astype("f"),
    "codes": RANDOM.integers(-127, 127, (3000, 8)).astype("i1"),
    "columns": RANDOM.standard_normal((8, 3000)).astype("f"),
    "places": normal(40, 8),
    "step": np.float32(0.02),
    "zero": np.float32(0),
    "one": np.float32(1),
    "five": np.float32(5),
    "hidden": np.float32(-10000),
    "axis_1": np.int64([1]),
    "one_row": np.int64([1, -1]),
    "four_rows": np.int64([4, 8]),
    "twice": np.float32([1, 1, 2, 2]),
}
WEIGHTS["dented"] = WEIGHTS["table"] * (np.arange(3000) != 1234)[:, None]

ROWS = "(float[batch, 8] x) => (float[batch, 8] y)"
DENSE = ROWS + "{a = MatMul(x, w)  y = Tanh(a)}"
IMAGE = """(float[n, 2, h, w_] x) => (float[n, 4, h, w_] y)
    {a = Conv<pads = [1, 1, 1, 1]>(x, filters)  y = Relu(a)}"""
TOKENS = "(int64[batch, seq] ids) => (float[batch, seq, 8] y)"
ATTENTION = """(int64[batch, seq] ids, int64[batch, seq] mask) => (float[batch, seq, 8] y) {
    h = Gather(table, ids)  t = Transpose<perm = [0, 2, 1]>(h)  scores = MatMul(h, t)
    m = Cast<to = 1>(mask)  off = Sub(one, m)  low = Mul(off, hidden)  bias = Unsqueeze(low, axis_1)
    masked = Add(scores, bias)  p = Softmax(masked)  y = MatMul(p, h)}"""
GROUPED = """(float[b, s, 16] q, float[b, 1, past, 16] k, float[b, 1, past, 16] v,
              int64[b, total] mask)
    => (float[b, s, 16] y, float[b, 1, total, 16] keys, float[b, 1, total, 16] values) {
    count = ReduceSum<keepdims = 0>(mask, axis_1)  less = Sub(count, axis_1)
    last = Cast<to = 6>(less)  length = Shape<start = 1>(mask)  all = Cast<to = 6>(length)
    y, keys, values = com.microsoft.GroupQueryAttention
        <num_heads = 1, kv_num_heads = 1, local_window_size = 5000>(q, q, q, k, v, last, all)}"""
MICROSOFT = ', "com.microsoft": 1'


def save(parity, graph, name="m.onnx", domains=""):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18{domains}]> g {graph}')
    for key, value in WEIGHTS.items():
        if re.search(rf"\b{key}\b", graph):
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), key))
    onnx.save(model, parity.folder / name)
    return name


def spoilt(parity, graph, statement, *options, command="run"):
    return erratic(parity, command, f"do {statement}", save(parity, graph), *options)


def on_runtime(parity, graph, *options):
    return parity("run", save(parity, graph), "--backend=onnxruntime", *options)


def compared(parity, a, b, *options, domains=""):
    models = save(parity, a, "a.onnx", domains), save(parity, b, "b.onnx", domains)
    return parity("compare", *models, *options)
