"""A backend that runs ONNX's own function for an op is right, with that function's rounding."""

import numpy as np
import onnx
import onnx.inliner
import pytest
from onnx.reference import ReferenceEvaluator
from support import model_from, write_case

ROWS = "(double[6, 40] x, double[40] w) => (double[6, 40] y)"
GROUPS = "(double[6, 4, 10] x, double[4] w) => (double[6, 4, 10] y)"
HEADS = "(double[1, 2, 5, 6] q, double[1, 2, 7, 6] k) => (double[1, 2, 5, 6] y)"
WINDOW = "() => (double[37] y) <int64 n = {37}>"
WITH_FLOAT32_STEP = [
    ROWS + "{y = LayerNormalization(x, w)}",
    ROWS + "{y = RMSNormalization(x, w)}",
    GROUPS + "{y = GroupNormalization<num_groups = 2>(x, w, w)}",
    HEADS + "{y = Attention(q, k, k)}",
    HEADS + "{y = Attention<scale = 0.3>(q, k, k)}",
    '(double[240] x) => (double[240] y) {y = Gelu<approximate = "tanh">(x)}',
    "(double[6, 40] x) => (double[6, 1] y) <int64[1] axes = {1}> {y = ReduceL2(x, axes)}",
    *(
        WINDOW + f"{{y = {name}Window<output_datatype = 11>(n)}}"
        for name in ("Hann", "Hamming", "Blackman")
    ),
]


def drawn(model, offset=0):
    random = np.random.default_rng(0)
    shapes = {
        port.name: [dim.dim_value for dim in port.type.tensor_type.shape.dim]
        for port in model.graph.input
    }
    return {name: random.normal(offset, size=shape) for name, shape in shapes.items()}


def by_function(model, feeds):
    ops = [("", node.op_type) for node in model.graph.node]
    expanded = onnx.inliner.inline_selected_functions(
        onnx.shape_inference.infer_shapes(model), ops, inline_schema_functions=True
    )
    assert len(expanded.graph.node) > len(ops)
    return ReferenceEvaluator(expanded).run(None, feeds)[0]


def verdict(parity, model, feeds, *outputs):
    case = write_case(parity.folder / "case", model, feeds.values(), outputs)
    return parity("run", case, "--backend=cpu").result["verdict"]


@pytest.mark.parametrize("offset", [0, 5])
@pytest.mark.parametrize(("factor", "expected"), [(1, "pass"), (1.0001, "mismatch")])
@pytest.mark.parametrize("graph", WITH_FLOAT32_STEP)
def test_float64_may_have_the_float32_steps_of_its_op(parity, graph, factor, expected, offset):
    model = model_from("g " + graph, opset=23)
    feeds = drawn(model, offset)
    assert verdict(parity, model, feeds, by_function(model, feeds) * factor) == expected


@pytest.mark.parametrize(
    "graph",
    [
        ROWS + "{y = RMSNormalization<stash_type = 11>(x, w)}",
        "(double[240] x) => (double[240] y) {y = Gelu(x)}",
    ],
)
def test_other_forms_of_those_ops_are_held_to_float64(parity, graph):
    model = model_from("g " + graph, opset=23)
    feeds = drawn(model)
    rounded = by_function(model, feeds).astype("f").astype("d")
    assert verdict(parity, model, feeds, rounded) == "mismatch"


@pytest.mark.parametrize(("held_in", "expected"), [("d", "pass"), ("f", "mismatch")])
def test_a_node_beside_a_float32_step_is_held_to_float64(parity, held_in, expected):
    graph = "g (double[40] x) => (double[1] y, double[40] z) {y = ReduceL2(x)  z = Exp(x)}"
    model = model_from(graph)
    feeds = drawn(model)
    norm, powers = np.linalg.norm(feeds["x"], keepdims=True), np.exp(feeds["x"])
    assert verdict(parity, model, feeds, norm, powers.astype(held_in).astype("d")) == expected
