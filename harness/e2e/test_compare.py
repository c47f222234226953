"""`compare` passes what equals the original, and names the node where a conversion goes wrong."""

import json

import jsonschema
import numpy as np
import onnx
import pytest
from compare_support import (
    WEIGHTS,
    X,
    block,
    compare,
    in_float16,
    layers_of,
    named,
    on_onnxruntime,
    optimised,
    outcome,
    quantised,
    renamed,
    scale_weight,
)
from support import ROOT, write_case

PASS = (0, "pass", None, None)
NO_KEY_BIAS = ("k0 = MatMul(x, wk)\n  k = Add(k0, bk)", "k = MatMul(x, wk)")
FORMS = {
    "plain": lambda model, folder: model,
    "renamed": lambda model, folder: renamed(model),
    "f16": lambda model, folder: in_float16(model),
    "f16-renamed": lambda model, folder: renamed(in_float16(model, keep_io_types=False)),
}
EQUIVALENTS = {
    "same": block(),
    "scale-in-weights": block(
        ("scaled = Div(scores, divisor)", "scaled = Identity(scores)"),
        wq=WEIGHTS["wq"] / WEIGHTS["divisor"],
    ),
    "factor-across-relu": block(w1=WEIGHTS["w1"] * 3, b1=WEIGHTS["b1"] * 3, w2=WEIGHTS["w2"] / 3),
    "key-bias-that-softmax-cancels": block(NO_KEY_BIAS),
    "gemm": block(("h0 = MatMul(normal, w1)\n  h = Add(h0, b1)", "h = Gemm(normal, w1, b1)")),
}
# B, the nodes that may be blamed, and words of the finding.
FAULTS = {
    "transposed": (block(w1=WEIGHTS["w1"].T), {"H0"}, "is not A's weight"),
    "scaled": (block(wv=WEIGHTS["wv"] * 1.05), {"V"}, "1.05"),
    "biases-swapped": (block(shift=WEIGHTS["b1"], b1=WEIGHTS["shift"]), {"NORMAL"}, "A's weight"),
    "key-for-value": (block(wk=WEIGHTS["wv"], wv=WEIGHTS["wk"]), {"K0", "V"}, "weight"),
    "axis": (block(("axis = 1", "axis = 0")), {"P"}, "attribute axis is 0, and 1 in A"),
    "epsilon": (block(("1e-5", "0.05")), {"NORMAL"}, "attribute epsilon"),
    "constant": (block(divisor=8), {"SCALED"}, "is 8, and 5.65"),
    "other-op": (block(("Relu(h)", "LeakyRelu<alpha = 0.2>(h)")), {"ACTIVE"}, "LeakyRelu"),
}


def each(table):
    return pytest.mark.parametrize("name", table)


@pytest.mark.parametrize("form", FORMS)
@each(EQUIVALENTS)
def test_an_equivalent_rewrite_passes(parity, tmp_path, name, form):
    assert outcome(compare(parity, block(), FORMS[form](EQUIVALENTS[name], tmp_path))) == PASS


def test_a_rewrite_that_is_smaller_than_float16s_last_place_passes(parity):
    a = block(bk=WEIGHTS["bk"] / 500)
    assert outcome(compare(parity, a, in_float16(block(NO_KEY_BIAS)))) == PASS


@pytest.mark.parametrize("form", FORMS)
@each(FAULTS)
def test_the_node_with_the_fault_is_named(parity, tmp_path, name, form):
    b, nodes, words = FAULTS[name]
    run = compare(parity, block(), FORMS[form](b, tmp_path))
    assert outcome(run)[:3] == (1, "mismatch", "value")
    assert outcome(run)[3] in nodes
    assert words in run.result["message"]
    assert run.result["comparison"]["layers"][0]["node"] == run.result["node"]


def test_a_fault_that_these_outputs_hide_still_fails(parity):
    text = "g (float[8, 32] x) => (int64[8, 1] y) { s = Mul(x, w) y = ArgMax<axis = 1>(s) }"
    w = np.ones(32)
    run = compare(parity, named(text, w=w), named(text, w=w + np.arange(32) * 1e-5))
    assert outcome(run) == (1, "mismatch", "value", "S")
    assert "the outputs do not show it" in run.result["message"]


def test_a_factor_before_an_argmax_is_no_fault(parity):
    text = "g (float[8, 32] x) => (int64[8, 1] y) { s = Mul(x, w) y = ArgMax<axis = 1>(s) }"
    assert outcome(compare(parity, named(text, w=1), named(text, w=3))) == PASS


def test_a_later_node_inherits_the_error_and_makes_none(parity):
    layers = layers_of(compare(parity, block(), FAULTS["transposed"][0]))
    assert (layers["h0"]["state"], layers["h0"]["inherited_sqnr"]) == ("fault", "inf")
    assert (layers["y"]["state"], layers["y"]["own"]["sqnr"]) == ("exact", "inf")
    assert layers["y"]["inherited_sqnr"] == pytest.approx(layers["y"]["total"]["sqnr"])
    assert layers["h0"]["effect_sqnr"] == pytest.approx(layers["y"]["total"]["sqnr"])


def test_renamed_tensors_get_their_own_counterparts(parity):
    a, b = block(), renamed(block())
    made = zip(b.graph.node, a.graph.node, strict=True)
    found = {name: layer["counterpart"] for name, layer in layers_of(compare(parity, a, b)).items()}
    assert found == {in_b.output[0]: in_a.output[0] for in_b, in_a in made}


def test_fused_nodes_line_up_with_the_last_that_they_stand_for(parity, tmp_path):
    b = renamed(optimised(block(), tmp_path))
    assert {"FusedGemm", "FusedMatMul"} <= {node.op_type for node in b.graph.node}
    run = compare(parity, block(), b)
    assert outcome(run) == PASS
    by_op = {layer["node"]["op"]: layer["counterpart"] for layer in layers_of(run).values()}
    assert by_op["com.microsoft.FusedGemm"] == "active"
    assert by_op["com.microsoft.FusedMatMul"] == "scaled"


@pytest.mark.parametrize("form", ["dynamic", "QDQ", "QOperator"])
def test_a_quantised_model_is_judged_by_thresholds(parity, tmp_path, form):
    a = block()
    b = quantised(a, tmp_path, form)
    run = compare(parity, a, b)
    assert outcome(run)[:3] == (1, "mismatch", "precision")
    assert "--min-sqnr" in run.result["message"]
    assert {"q", "k", "scores", "context", "h0", "y"} <= {
        layer["counterpart"] for layer in layers_of(run).values()
    }
    assert outcome(compare(parity, a, b, "--min-sqnr", 20, "--min-cosine", 0.99)) == PASS
    for miss in (["--min-sqnr", 60], ["--min-cosine", 0.9999999], ["--min-sqnr", "context=60"]):
        run = compare(parity, a, b, "--min-sqnr", 20, *miss)
        assert outcome(run)[:3] == (1, "mismatch", "precision")
        assert f"which misses {miss[0]}" in run.result["message"]


def test_the_measures_are_those_of_numpy(parity):
    a, b = block(), FAULTS["axis"][0]
    want, got = on_onnxruntime(a), on_onnxruntime(b)
    (output,) = compare(parity, a, b, "--top-k", 3).result["comparison"]["outputs"]
    tops = zip(np.argsort(want)[:, -3:], np.argsort(got)[:, -3:], strict=True)
    assert output["closeness"] == pytest.approx(
        {
            "sqnr": 10 * np.log10((want**2).sum() / ((got - want) ** 2).sum()),
            "cosine": (got * want).sum() / np.linalg.norm(got) / np.linalg.norm(want),
            "top_k": np.mean([len({*first} & {*second}) / 3 for first, second in tops]),
            "largest_error": np.abs(got - want).max(),
        },
        rel=1e-4,
    )


@pytest.mark.parametrize("rename", [lambda model: model, renamed], ids=["named", "renamed"])
@pytest.mark.parametrize("factor", [1.5, -1])
@pytest.mark.parametrize(
    "form, node", [("QDQ", "wv_DequantizeLinear"), ("QOperator", "V_quant"), ("dynamic", "V_quant")]
)
def test_a_bad_scale_of_a_weight_is_named(parity, tmp_path, form, node, factor, rename):
    b = scale_weight(quantised(block(), tmp_path, form), "wv_scale", np.float32(factor))
    *verdict, blamed = outcome(compare(parity, block(), rename(b)))
    assert verdict == [1, "mismatch", "value"]
    assert blamed.startswith(node)


def test_a_threshold_that_hides_a_fault_leaves_a_warning(parity):
    run = compare(parity, block(), FAULTS["scaled"][0], "--min-sqnr", 10)
    assert outcome(run) == PASS
    assert "the thresholds allow it, but node V (MatMul)" in run.result["warnings"][0]


def test_an_output_with_no_threshold_is_still_held_to_rounding(parity):
    text = "g (float[8, 32] x) => (float[8, 32] y, float[8, 32] z) { y = Mul(x, v) z = Mul(x, w) }"
    run = compare(parity, named(text, v=1, w=2), named(text, v=1, w=2.1), "--min-sqnr", "y=10")
    assert outcome(run) == (1, "mismatch", "value", "Z")


TWO_PORTS = "g (float[4] a, float[4] b) => (float[4] y, float[4] z) { y = Sub(a, b) z = Neg(b) }"


@pytest.mark.parametrize(
    "b",
    [
        "g (float[4] b, float[4] a) => (float[4] z, float[4] y) { y = Sub(a, b) z = Neg(b) }",
        "g (float[4] c, float[4] d) => (float[4] u, float[4] v) { u = Sub(c, d) v = Neg(d) }",
        "g (float[4] b, float[4] c) => (float[4] v, float[4] y) { y = Sub(c, b) v = Neg(b) }",
    ],
    ids=["name", "position", "both"],
)
def test_ports_match_by_name_or_else_by_position(parity, b):
    assert outcome(compare(parity, named(TWO_PORTS), named(b), x=None)) == PASS


def test_a_lost_output_fails(parity):
    b = named("g (float[4] a, float[4] b) => (float[4] y) { y = Sub(a, b) }")
    run = compare(parity, named(TWO_PORTS), b, x=None)
    assert outcome(run)[:3] == (1, "mismatch", "shape")
    assert 'B has no output for A\'s "z"' in run.result["message"]


@pytest.mark.parametrize(
    "body, doubt",
    [
        ("d = Sub(x, x) y = Div(d, d)", "non-finite"),
        ("y = Sub(x, x)", "insensitive"),
    ],
)
def test_outputs_that_show_nothing_are_no_pass(parity, body, doubt):
    model = named(f"g (float[4] x) => (float[4] y) {{ {body} }}")
    run = compare(parity, model, model, x=None)
    assert (run.status, run.result["verdict"], run.result["doubt"]) == (1, "unverified", doubt)


def test_every_data_set_of_a_case_is_compared(parity, tmp_path):
    text = "g (float[8, 32] x) => (float[8, 32] y) { y = Min(x, top) }"
    for number, x in enumerate([X, X * 100]):
        write_case(tmp_path / "case", named(text, top=50), [x], [np.minimum(x, 50)], number)
    onnx.save(named(text, top=60), tmp_path / "b.onnx")
    run = parity("compare", "case", "b.onnx")
    assert outcome(run) == (1, "mismatch", "value", "Y")
    assert run.result["comparison"]["data_set"] == "test_data_set_1"


def test_each_backend_runs_b(parity):
    options = ["--backend", "onnxruntime", "--backend", "vulkan", "--reference", "onnxruntime"]
    run = compare(parity, block(), in_float16(block()), *options)
    assert [(result["backend"], result["verdict"]) for result in run.results] == [
        ("onnxruntime", "pass"),
        ("vulkan", "pass"),
    ]


def test_a_fault_of_the_backend_is_not_laid_on_b(parity, tmp_path):
    onnx.save(block(), tmp_path / "a.onnx")
    env = {"PYTHONPATH": str(ROOT / "harness/e2e"), "FAULT": "Relu(a)"}
    run = parity("compare", "a.onnx", "a.onnx", "--backend", "python:faulty_backend", env=env)
    assert outcome(run) == (1, "mismatch", "value", "ACTIVE")
    assert "on cpu the two models agree" in run.result["message"]


def test_the_report_follows_the_schema_and_survives_a_merge(parity):
    run = compare(parity, block(wq=WEIGHTS["wq"] * 1e5), None, "--backend", "imitate:f16")
    jsonschema.validate(run.report, json.loads((ROOT / "docs/report.schema.json").read_text()))
    assert {"comparison", "view"} <= run.result.keys()
    assert parity("merge", run.out).result == run.result


@pytest.mark.parametrize(
    "b, options, words",
    [
        (None, [], "compare takes two models"),
        (block(), ["--min-sqnr", "high"], '"high" is not [NAME=]NUMBER'),
        (block(), ["--min-cosine", "99"], "takes a number from 0 to 1"),
        (block(), ["--min-sqnr", "contxt=30"], "names no output"),
        (named(TWO_PORTS), [], 'B needs an input "b"'),
        (named("g (float[3] x) => (float[3] y) { y = Neg(x) }"), [], 'does not fit B\'s "x"'),
        (None, ["--backend", "imitate:f8"], '"f8" is not one of'),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(parity, b, options, words):
    run = compare(parity, block(), b, *options)
    assert run.status == 2
    assert words in run.stderr


def test_a_broken_file_is_named(parity, tmp_path):
    onnx.save(block(), tmp_path / "a.onnx")
    (tmp_path / "b.onnx").write_bytes((tmp_path / "a.onnx").read_bytes()[:999])
    run = parity("compare", "a.onnx", "b.onnx")
    assert run.status == 2
    assert "model B" in run.stderr


@pytest.mark.parametrize(
    "nodes",
    [
        "k = Constant<value_ints = [9]>() y, i = TopK<sorted = 0>(x, k)",
        "y = Dropout<seed = 3>(x, ratio, trains)",
    ],
)
def test_any_right_answer_passes(parity, nodes):
    model = named(
        f"g (float[8, 32] x) => (float[8, ?] y) <bool trains = {{1}}> {{ {nodes} }}", ratio=0.25
    )
    assert outcome(compare(parity, model, None, "--backend", "onnxruntime")) == PASS


def test_a_dropout_left_in_training_is_the_fault(parity):
    a, b = (
        named(
            f"""g (float[8, 32] x) => (float[8, 32] y) <bool trains = {{{trains}}}> {{
              kept = Dropout(x, ratio, trains)
              y = Tanh(kept)
            }}""",
            ratio=0.25,
        )
        for trains in (0, 1)
    )
    assert outcome(compare(parity, a, b)) == (1, "mismatch", "value", "KEPT")


@pytest.mark.parametrize(
    ("step", "is_shuffled", "state"),
    [(0.004, False, "lossy"), (0.2, False, "lossy"), (0.004, True, "fault")],
)
def test_a_quantised_weight_is_wrong_only_if_its_scale_does_not_explain_it(
    parity, step, is_shuffled, state
):
    w = WEIGHTS["w1"]
    ports = "g (float[8, 32] x) => (float[8, 32] y)"
    b = named(ports + "{ w = DequantizeLinear(codes, step) y = MatMul(x, w) }", step=step)
    codes = np.round(w / step).clip(-128, 127).astype(np.int8)
    if is_shuffled:
        codes[[0, 1]] = codes[[1, 0]]
    b.graph.initializer.append(onnx.numpy_helper.from_array(codes, "codes"))
    run = compare(parity, named(ports + "{ y = MatMul(x, w) }", w=w), b, "--min-sqnr", 50)
    assert layers_of(run)["y"]["state"] == state
    assert ("proposal" in run.result["comparison"]) == (state == "lossy")


def test_a_fault_in_an_else_branch_shows_on_seeded_inputs(parity):
    a, b = (
        named(f"""g (float[8] x, bool c) => (float[8] y) {{
          y = If(c) <then_branch = t () => (float[8] p) {{ p = Neg(x) }},
                     else_branch = e () => (float[8] q) {{ q = {op}(x) }}> }}""")
        for op in ("Tanh", "Sin")
    )
    assert outcome(compare(parity, a, b, x=None)) == (1, "mismatch", "value", "Y")


def two_layers(levels=None, scales=1.0, w2=WEIGHTS["wv"]):
    """`scales` move from the second layer's weights to the first one's."""
    weights = {"w1": WEIGHTS["w1"] * scales, "w2": (w2.T / scales).T}
    nodes = "h = MatMul(x, w1) r = Relu(h) y = MatMul(r, w2)"
    if levels is None:
        return named(f"g (float[8, 32] x) => (float[8, 32] y) {{ {nodes} }}", **weights)
    steps = {f"{name}_step": abs(w).max() / levels for name, w in weights.items()}
    unpack = " ".join(f"{name} = DequantizeLinear({name}_codes, {name}_step)" for name in weights)
    model = named(f"g (float[8, 32] x) => (float[8, 32] y) {{ {unpack} {nodes} }}", **steps)
    for name, w in weights.items():
        codes = np.round(w / steps[f"{name}_step"]).astype(np.int8)
        model.graph.initializer.append(onnx.numpy_helper.from_array(codes, f"{name}_codes"))
    return model


def test_scales_that_move_between_quantised_layers_are_no_fault(parity):
    run = compare(parity, two_layers(), two_layers(127, np.linspace(0.5, 1, 32)), "--min-sqnr", 60)
    assert {layer["state"] for layer in layers_of(run).values()} <= {"lossy", "exact"}
    assert (run.result["cause"], "proposal" in run.result["comparison"]) == ("precision", True)


def test_a_missed_threshold_has_a_size(parity):
    fine, coarse, wrong = (
        compare(parity, two_layers(), b, "--min-sqnr", 60)
        for b in (two_layers(127), two_layers(5), two_layers(127, w2=-WEIGHTS["wv"]))
    )
    (output,) = fine.result["comparison"]["outputs"]
    assert fine.result["error_ratio"] == pytest.approx(
        10 ** ((60 - output["closeness"]["sqnr"]) / 20), 0.01
    )
    assert [run.result["cause"] for run in (coarse, wrong)] == ["precision", "value"]
    assert parity("changes", fine.out, fine.out).status == 0
    assert parity("changes", fine.out, coarse.out).status == 1
