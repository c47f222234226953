"""A small transformer block, and its conversions by ONNX Runtime's own tools."""

import copy

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnxruntime import quantization
from onnxruntime.transformers.onnx_model import OnnxModel
from support import model_from

BLOCK = """block (float[8, 32] x) => (float[8, 10] y) {
  q = MatMul(x, wq)
  k0 = MatMul(x, wk)
  k = Add(k0, bk)
  v = MatMul(x, wv)
  kt = Transpose(k)
  scores = MatMul(q, kt)
  scaled = Div(scores, divisor)
  p = Softmax<axis = 1>(scaled)
  context = MatMul(p, v)
  residual = Add(context, x)
  normal = LayerNormalization<epsilon = 1e-5>(residual, gain, shift)
  h0 = MatMul(normal, w1)
  h = Add(h0, b1)
  active = Relu(h)
  y = MatMul(active, w2)
}"""
SHAPES = {"wq": (32, 32), "wk": (32, 32), "wv": (32, 32), "w1": (32, 32), "w2": (32, 10)}
SHAPES |= {"bk": (32,), "gain": (32,), "shift": (32,), "b1": (32,)}
RANDOM = np.random.default_rng(0)
WEIGHTS = {
    name: RANDOM.normal(size=shape) / (32**0.5 if len(shape) == 2 else 2)
    for name, shape in SHAPES.items()
} | {"divisor": np.array(32**0.5)}
X = RANDOM.normal(size=(8, 32)).astype(np.float32)


def named(text, **weights):
    """Each node is named after its first output, in capitals."""
    model = model_from(text)
    for node in model.graph.node:
        node.name = node.output[0].upper()
    read = {name for node in model.graph.node for name in node.input}
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value, np.float32), name)
        for name, value in weights.items()
        if name in read
    )
    return model


def block(*edits, **weights):
    """`edits` are pairs of old and new text."""
    text = BLOCK
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return named(text, **WEIGHTS | weights)


def renamed(model):
    """No tensor keeps its name. The nodes do, so that a test can tell which one is blamed."""
    model = copy.deepcopy(model)
    graph, names = model.graph, {"": ""}

    def new(name):
        return names.setdefault(name, f"t{len(names)}")

    for value in [*graph.input, *graph.output, *graph.initializer, *graph.value_info]:
        value.name = new(value.name)
    for node in graph.node:
        node.input[:], node.output[:] = [*map(new, node.input)], [*map(new, node.output)]
    return model


def in_float16(model, keep_io_types=True, kept=()):
    converted = OnnxModel(copy.deepcopy(model))
    converted.convert_float_to_float16(
        use_symbolic_shape_infer=False, keep_io_types=keep_io_types, node_block_list=list(kept)
    )
    converted.topological_sort()
    return converted.model


def optimised(model, folder):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(folder / "optimised.onnx")
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    return onnx.load(options.optimized_model_filepath)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.left = [{"x": X}]

    def get_next(self):
        return self.left.pop() if self.left else None


def quantised(model, folder, form):
    """`form` is dynamic, QDQ or QOperator."""
    source, target = folder / "float.onnx", folder / "quantised.onnx"
    onnx.save(model, source)
    if form == "dynamic":
        quantization.quantize_dynamic(source, target)
    else:
        quantization.quantize_static(
            source,
            target,
            Calibration(),
            quant_format=quantization.QuantFormat[form],
            activation_type=quantization.QuantType.QUInt8,
            op_types_to_quantize=["MatMul", "Add"],
        )
    return onnx.load(target)


def scale_weight(model, name, factor):
    (weight,) = (tensor for tensor in model.graph.initializer if tensor.name == name)
    weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight) * factor, name))
    return model


def compare(parity, a, b, *options, x=X):
    """With `x` None, the inputs come from seeds."""
    paths = [parity.folder / name for name in ("a.onnx", "b.onnx")][: 1 + (b is not None)]
    for model, path in zip((a, b), paths, strict=False):
        onnx.save(model, path)
    if x is not None:
        np.save(parity.folder / "x.npy", x)
        options = ("--input", "x=x.npy", *options)
    return parity("compare", *paths, *options)


def outcome(run):
    result = run.result
    return run.status, result["verdict"], result["cause"], (result["node"] or {}).get("name")


def layers_of(run):
    """By the tensor of B."""
    return {layer["tensor"]: layer for layer in run.result["comparison"]["layers"]}


def on_onnxruntime(model, x=X):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {"x": x})[0].astype(np.float64)
