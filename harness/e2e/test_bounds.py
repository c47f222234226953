"""Computed bounds: what they catch, what they let pass, and when they apply."""

import csv
import json
import re
import shlex

import numpy as np
import onnx
import pytest
from external_support import needs_onnxruntime
from subtle_support import SUBTLE, run_subtle
from support import f32, model_from, write_case

LAYER = """g (float[16, 64] x, float[64, 64] w) => (float[16, 64] y) {
    p = MatMul(x, w)
    t = Tanh(p)
    y = MatMul(t, w)
}"""
TF32 = "half(x[0]) @ half(x[1])"
WIDE = "x[0].astype(float) @ x[1]"
PRODUCT = "g (float[16, 256] x, float[256, 16] w) => (float[16, 16] y) { y = MatMul(x, w) }"


def product_case(folder, change=lambda y: y):
    random = np.random.default_rng(0)
    x, w = (random.normal(size=shape).astype(np.float32) for shape in ((16, 256), (256, 16)))
    y = change(x.astype(float) @ w).astype(np.float32)
    return write_case(folder / "case", PRODUCT, [x, w], [y])


@pytest.mark.parametrize(
    "faults",
    [
        {},
        {"MatMul": WIDE},
        {"MatMul": "sum(np.outer(a, b) for a, b in zip(x[0].T, x[1]))"},
        {"Tanh": "np.tanh(x[0].astype(float))"},
    ],
)
def test_another_way_of_rounding_passes(parity, faults):
    run = run_subtle(parity, LAYER, **faults)
    assert (run.status, run.result["verdict"], run.result["computed"]) == (0, "pass", True)


@pytest.mark.parametrize(
    ("op", "fault"),
    [("MatMul", TF32), ("Tanh", "half(y)"), ("Tanh", "y * 1.0001"), ("MatMul", "y + 1e-3")],
)
def test_a_subtle_fault_is_caught_and_named(parity, op, fault):
    result = run_subtle(parity, LAYER, **{op: fault}).result
    assert (result["verdict"], result["cause"], result["node"]["op"]) == ("mismatch", "value", op)


def test_a_mismatch_says_what_the_backend_behaves_like(parity):
    run = run_subtle(parity, PRODUCT, MatMul=TF32)
    assert "right to 11 bits, as in float16 or TF32; it claims f32" in run.stdout
    rows = csv.DictReader((run.out / "matrix.csv").open())
    assert {row["bits"] for row in rows if row["op"] == "MatMul"} == {"11"}
    assert "| MatMul | 11 bits |" in (run.out / "matrix.md").read_text()
    one_wrong = "np.where(np.arange(256).reshape(16, 16) == 7, y * 1.01, y)"
    assert "right to" not in run_subtle(parity, PRODUCT, MatMul=one_wrong).result["message"]


@pytest.mark.parametrize(
    ("faults", "options", "claim", "status"),
    [
        ({"MatMul": TF32}, ["--precision", "tf32"], "f32", 0),
        ({"MatMul": TF32}, ["--precision", "s=tf32", "--precision", "f32"], "f32", 0),
        ({"MatMul": TF32}, [], "tf32", 0),
        ({"MatMul": TF32}, ["--precision", "f32"], "tf32", 1),
        ({"MatMul": "y * 1.05"}, [], "tf32", 1),
        ({"MatMul": f"half({TF32})", "Tanh": "half(y)"}, [], "f16", 0),
        ({"Tanh": "y * 1.05"}, [], "f16", 1),
    ],
)
def test_a_claim_allows_its_own_rounding_and_no_more(parity, faults, options, claim, status):
    assert run_subtle(parity, LAYER, *options, claim=claim, **faults).status == status


def test_tf32_excuses_products_alone_and_f16_excuses_moves_too(parity):
    tanh = "g (float[64] x) => (float[64] y) { y = Tanh(x) }"
    assert run_subtle(parity, tanh, claim="tf32", Tanh="half(y)").status == 1
    move = "g (float[8, 8] x) => (float[8, 8] y) { y = Transpose(x) }"
    assert run_subtle(parity, move, Transpose="half(y)").status == 1
    assert run_subtle(parity, move, claim="f16", Transpose="half(y)").status == 0


def test_the_command_that_repeats_a_result_keeps_only_its_own_claim(parity):
    claims = ["--precision", "s=tf32", "--precision", "vulkan=f16"]
    run = run_subtle(parity, PRODUCT, "--backend", "vulkan", *claims, MatMul="2 * y")
    (again,) = (line for line in run.stdout.splitlines() if "again:" in line)
    assert [word for word in shlex.split(again) if "precision" in word] == ["--precision=s=tf32"]


def test_large_boxes_do_not_hide_small_scores(parity):
    detector = """g (float16[50, 4] b, float16[50, 1] s) => (float16[50, 5] y) {
        k = Constant<value_float = 600.0>()
        size = CastLike(k, b)
        boxes = Mul(b, size)
        scores = Sigmoid(s)
        y = Concat<axis = 1>(boxes, scores)
    }"""
    assert run_subtle(parity, detector).result["verdict"] == "pass"
    for fault in ("0 * y", "y * 1.02"):
        assert run_subtle(parity, detector, Sigmoid=fault).result["verdict"] == "mismatch"


def test_a_16_bit_branch_widens_no_other(parity):
    model = """g (float[64] x) => (float[64] y, float[64] z) {
        unused = Cast<to = 16>(x)
        h = Cast<to = 10>(x)
        z = Cast<to = 1>(h)
        y = Tanh(x)
    }"""
    assert run_subtle(parity, model).result["verdict"] == "pass"
    assert run_subtle(parity, model, Tanh="y * 1.0001").result["verdict"] == "mismatch"


QUANTISED = """g (float16[64, 64] x, float16[64, 64] w) => (int8[64, 64] y)
    <float s = {0.1}, int8 z = {0}> {
    p = MatMul(x, w)
    f = Cast<to = 1>(p)
    y = QuantizeLinear(f, s, z)
}"""


def test_a_quantised_value_may_flip_only_near_a_step(parity):
    unrounded = "x[0].astype(np.float32) @ x[1].astype(np.float32)"
    in_halves = f"({unrounded} * 0.7).astype(np.float16) + ({unrounded} * 0.3).astype(np.float16)"
    assert run_subtle(parity, QUANTISED, MatMul=in_halves).result["verdict"] == "pass"
    truncated = run_subtle(parity, QUANTISED, QuantizeLinear="np.trunc(x[0] / x[1])").result
    assert (truncated["verdict"], truncated["node"]["op"]) == ("mismatch", "QuantizeLinear")


def test_outputs_that_rounding_has_taken_over_are_judged_by_node(parity):
    model = """g (float[64] x) => (float[64] y) <float big = {1e7}> {
        s = Add(x, big)
        y = Sub(s, big)
    }"""
    run = run_subtle(parity, model)
    assert (run.status, run.result["verdict"]) == (0, "pass")
    for fault in ("y + 1000", "y * 0"):
        assert run_subtle(parity, model, Sub=fault).result["verdict"] == "mismatch"


def test_a_bound_as_large_as_the_signal_is_never_a_pass(parity, tmp_path):
    model = "g (float[4] x) => (float[1] y) { y = ReduceSum(x) }"
    case = write_case(tmp_path / "c", model, [f32(1000.1, 0.3, -1000.1, -0.3)], [f32(3e-5)])
    run = parity("run", case, "--backend", "cpu")
    assert (run.status, run.result["verdict"]) == (1, "unverified")
    assert "as large as the signal" in run.stdout


def save_as_numpy(case, form):
    data = case / "test_data_set_0"
    arrays = {}
    for path in data.iterdir():
        arrays[path.stem] = onnx.numpy_helper.to_array(onnx.load_tensor(path))
        path.unlink()
        if form == "npy":
            np.save(path.with_suffix(".npy"), arrays[path.stem])
    if form == "npz":
        data.rmdir()
        np.savez(case / "test_data_0.npz", **arrays)


@pytest.mark.parametrize(
    ("form", "settings", "options", "verdict"),
    [
        ("pb", None, [], "mismatch"),
        ("pb", None, ["--tolerance", "onnx"], "pass"),
        ("pb", {"rtol": 0.5}, [], "pass"),
        ("pb", None, ["--tolerance", "computed"], "mismatch"),
        ("pb", {"tolerance": "computed"}, [], "mismatch"),
        ("pb", {"rtol": 0.5}, ["--tolerance", "computed"], "mismatch"),
        ("pb", None, ["--rtol", "1e-5"], "mismatch"),
        ("npz", None, [], "mismatch"),
        ("npy", None, [], "mismatch"),
        ("npz", None, ["--tolerance", "onnx"], "pass"),
        ("npz", {"tolerance": "onnx"}, [], "pass"),
        ("npz", {"rtol": 0.5}, [], "pass"),
        ("npz", None, ["--rtol", "0", "--atol", "0.1"], "pass"),
    ],
)
def test_which_rule_applies(parity, tmp_path, form, settings, options, verdict):
    case = product_case(tmp_path, lambda y: y * 1.0002)
    if form != "pb":
        save_as_numpy(case, form)
    if settings:
        (case / "data.json").write_text(json.dumps(settings))
    assert parity("run", case, "--backend", "cpu", *options).result["verdict"] == verdict


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--tolerance", "loose"], "loose"),
        (["--tolerance", "computed", "--rtol", "1"], "--rtol"),
        (["--atol", "-1"], "--atol"),
        (["--rtol", "inf"], "--rtol"),
        (["--rtol", "nan"], "--rtol"),
        (["--precision", "f8"], "f8"),
        (["--precision", "gpu=f16"], "gpu"),
    ],
)
def test_a_wrong_option_exits_2(parity, options, named):
    refused = parity("run", "models/relu", "--backend", "cpu", *options)
    assert (refused.status, named in refused.stderr) == (2, True)


def test_a_fixed_rule_s_mismatch_says_when_rounding_explains_it(parity, tmp_path):
    model = "g (float[4] x) => (float[1] y) { y = ReduceSum(x) }"
    case = write_case(tmp_path / "c", model, [f32(1000.1, 0.3, -1000.1, -0.3)], [f32(3e-5)])
    result = parity("run", case, "--backend", "cpu", "--tolerance", "onnx").result
    assert (result["cause"], "rounding alone can explain" in result["message"]) == (
        "precision",
        True,
    )


def test_a_backend_is_not_blamed_for_being_more_exact_than_the_reference(parity, tmp_path):
    env = {"SUBTLE": json.dumps({"MatMul": TF32})}
    options = ["--backend", "cpu", "--reference", SUBTLE]
    run = parity("run", product_case(tmp_path), *options, env=env)
    assert (run.status, run.result["reference_at_fault"]) == (0, True)
    bare = tmp_path / "case/model.onnx"
    assert parity("run", bare, *options, env=env | {"CLAIM": "tf32"}).status == 0


def test_triage_blames_an_inexact_node_and_not_the_one_that_shows_it(parity):
    gelu = """g (float[256] x) => (float[256] y) <float one = {1}> {
        e = Erf(x)
        s = Add(e, one)
        y = Mul(x, s)
    }"""
    tanh_form = "np.tanh(1.1283792 * x[0] + 0.1009 * x[0] ** 3)"
    found = run_subtle(parity, gelu, command="triage", Erf=tanh_form)
    assert (found.result["cause"], found.result["node"]["op"]) == ("value", "Erf")
    assert run_subtle(parity, found.out / "repro", Erf=tanh_form).status == 1
    assert parity("run", found.out / "repro", "--backend", "vulkan").status == 0


def test_the_minimal_case_of_a_fault_that_no_fixed_rule_sees_is_judged_by_bounds(parity):
    found = run_subtle(parity, LAYER, command="triage", Tanh="y * 1.00005")
    assert json.loads((found.out / "repro/data.json").read_text()) == {"tolerance": "computed"}


@needs_onnxruntime
def test_a_fixed_rule_stands_in_where_cpu_cannot_run_the_model(parity, tmp_path):
    text = "g (float[8] x) => (float[8] y) { y = com.microsoft.Inverse(x) }".replace("8", "2, 2")
    model = model_from(text)
    model.opset_import.add(domain="com.microsoft", version=1)
    onnx.save(model, tmp_path / "m.onnx")
    plain = ["--backend", "plain=onnxruntime", "--backend-option", "plain.optimization=none"]
    result = parity("run", "m.onnx", *plain, "--reference", "onnxruntime").result
    assert (result["verdict"], "computed" in result) == ("pass", False)
    assert "a fixed rule stands in" in result["warnings"][0]


def test_the_official_suite_raises_no_false_alarm(parity):
    backends = ["--backend", "cpu", "--backend", "vulkan"]
    run = parity("run", *backends, "--tolerance", "computed")
    unexpected = [result for result in run.results if result["standing"] == "unexpected"]
    # Its graph works in float64, and its stored outputs were computed in float32, 2 ULP away.
    stored_less_exactly = {"onnx/node/test_mish_expanded_ver29"}
    assert {r["case"] for r in unexpected if r.get("doubt") != "wide-bounds"} == stored_less_exactly
    # These ask for more than the plain formula can give in floating point.
    for result in unexpected:
        assert result["case"] in stored_less_exactly or re.search("_small_|log1p", result["case"])
    assert sum("computed" in result for result in run.results) > 2000


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_a_resize_may_divide_by_its_scale(parity, tmp_path, mode):
    """From 14 to 4 the coordinates are short numbers, and the scale is not."""
    (tmp_path / "m.onnxtxt").write_text(
        f"""<ir_version: 9, opset_import: ["": 18]>
        g (float[1, 64, 14, 14] x) => (float[1, 64, 4, 4] y) <int64[4] to = {{1, 64, 4, 4}}> {{
            y = Resize <mode = "{mode}"> (x, "", "", to)
        }}"""
    )
    assert parity("run", "m.onnxtxt", "--backend", "onnxruntime").result["verdict"] == "pass"


@pytest.mark.parametrize(("error", "verdict"), [(-3e-8, "pass"), (1e-5, "mismatch")])
def test_a_running_mean_rounds_where_the_sum_is_exact(parity, error, verdict):
    """Welford's method makes -3e-8 of the first mean, which is 0."""
    text = """g (float[2, 4] x, float[4] scale) => (float[2, 1] mean) {
        y, mean = LayerNormalization(x, scale) }"""
    inputs = [f32(-1.125, 3.75, -2.125, -0.5, 0, 0, 0, 0.5).reshape(2, 4), f32(1, 1, 1, 1)]
    case = write_case(parity.folder / "case", text, inputs, [f32(error, 0.125).reshape(2, 1)])
    assert parity("run", case, "--backend", "cpu").result["verdict"] == verdict


@pytest.mark.parametrize(("axis", "expected"), [(0, "pass"), (1, "mismatch")])
def test_a_quiet_bin_has_the_rounding_of_its_own_signal_alone(parity, axis, expected):
    graph = f"""g (float[2, 2, 1] x) => (float[2, 2, 2] y) <int64 axis = {{{axis}}}>
        {{ y = DFT(x, , axis) }}"""
    x = np.float32([[1, 1], [1, 1]] if axis == 0 else [[1, 1], [1e-6, 1e-6]])
    bins = np.fft.fft(x, axis=axis)
    bins[1, 1] += 1j * np.sin(np.float32(np.pi))
    y = np.stack([bins.real, bins.imag], -1).astype(np.float32)
    case = write_case(parity.folder / "case", model_from(graph, opset=20), [x[..., None]], [y])
    assert parity("run", case, "--backend=cpu").result["verdict"] == expected
