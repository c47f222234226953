"""Features that no outside runtime can supply values for, or that ONNX text cannot hold."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from support import f32, i64, model_from, write_case

AUTODIFF = ["--backend", "autodiff-cpu", "--backend", "autodiff-vulkan"]
GRADIENT = "ai.onnx.preview.training.Gradient"


def training_model(text):
    model = model_from(text)
    model.opset_import.append(helper.make_opsetid("ai.onnx.preview.training", 1))
    return model


# Each is a graph, its inputs, and outputs worked out by hand.
GRADIENT_CASES = {
    "second order": (
        f"""g (float[2] x) => (float[2] d, float[2] dd) {{
            s = Mul(x, x)
            y = Mul(s, x)
            d = {GRADIENT}<xs = ["x"], y = "y">(x)
            dd = {GRADIENT}<xs = ["x"], y = "d">(x)
        }}""",
        [f32(2, -3)],
        [f32(12, 27), f32(12, -18)],
    ),
    "an intermediate, at another point, with a weight": (
        f"""g (float[2] x, float[2] at) => (float[2] d) <float[2] w = {{3, 5}}> {{
            h = Exp(x)
            s = Mul(h, h)
            y = Mul(s, w)
            d = {GRADIENT}<xs = ["h"], y = "y">(at)
        }}""",
        [f32(9, 9), f32(1, 2)],
        [f32(6, 20)],
    ),
    "through a loop, with repeated indices": (
        f"""g (float[2] x, int64[3] picks) => (float[2] d) <int64 trips = {{2}}> {{
            cube = Loop(trips, "", x) <body = b (int64 i, bool c, float[2] v)
                                             => (bool e, float[2] w) {{
                e = Identity(c)
                w = Mul(v, x)
            }}>
            y = Gather(cube, picks)
            d = {GRADIENT}<xs = ["x"], zs = ["picks"], y = "y">(x, picks)
        }}""",
        [f32(1, 2), i64(1, 1, 0)],
        [f32(3, 24)],
    ),
}


@pytest.mark.parametrize("name", GRADIENT_CASES)
def test_the_gradient_op_is_right_and_can_itself_be_differentiated(parity, tmp_path, name):
    text, inputs, outputs = GRADIENT_CASES[name]
    case = write_case(tmp_path / "c", training_model(text), inputs, outputs)
    for result in parity("run", case, *AUTODIFF, "--grad").results:
        assert (result["verdict"], result["gradient"]) == ("pass", "pass"), result


def test_sparse_constants_and_initializers(parity, tmp_path):
    def sparse(name, value, position):
        values = numpy_helper.from_array(f32(value), name)
        return helper.make_sparse_tensor(values, numpy_helper.from_array(i64(position)), [3])

    nodes = [
        helper.make_node("Constant", [], ["a"], sparse_value=sparse("a", 5, 0)),
        helper.make_node("Add", ["a", "b"], ["y"]),
    ]
    output = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [3])
    graph = helper.make_graph(nodes, "g", [], [output], sparse_initializer=[sparse("b", 7, 2)])
    run = parity("run", write_case(tmp_path / "c", helper.make_model(graph), [], [f32(5, 0, 7)]))
    assert {result["verdict"] for result in run.results} == {"pass"}


def test_dropout_that_trains_without_a_seed_is_unverified(parity, tmp_path):
    model = "g (float[4] x, float r, bool t) => (float[4] y) { y = Dropout(x, r, t) }"
    for trains, verdict in ((True, "unverified"), (False, "mismatch")):
        inputs = [f32(1, 2, 3, 4), np.float32(0.5), trains]
        case = write_case(tmp_path / verdict, model, inputs, [f32(0, 4, 0, 8)])
        assert parity("run", case, "--backend", "cpu").result["verdict"] == verdict
