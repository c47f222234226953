"""`compare` names what does not fit a type, in a converted model or on an imitated device."""

import numpy as np
import pytest
from compare_support import (
    WEIGHTS,
    X,
    block,
    compare,
    in_float16,
    layers_of,
    named,
    outcome,
    quantised,
    scale_weight,
)
from support import f32, i64, write_case

PASS = (0, "pass", None, None)
# Each has the outputs of block(), and values on the way that float16 cannot hold.
LARGE_SCORES = block(
    wq=WEIGHTS["wq"] * 100,
    wk=WEIGHTS["wk"] * 100,
    bk=WEIGHTS["bk"] * 100,
    divisor=WEIGHTS["divisor"] * 100**2,
)
TINY_SQUARES = named(
    """g (float[8, 32] x) => (float[8, 32] y) {
      small = Mul(x, factor)
      square = Mul(small, small)
      root = Sqrt(square)
      y = Div(root, factor)
    }""",
    factor=1e-4,
)


def fault_of(run):
    return run.result["comparison"]["layers"][0].get("dtype_fault")


def kept_by(run):
    return [node["name"] for node in run.result["comparison"]["proposal"]["nodes"]]


@pytest.mark.parametrize(
    "model, node, fault, kept",
    [
        (LARGE_SCORES, "SCORES", "overflow", ["SCORES", "SCALED"]),
        (TINY_SQUARES, "SQUARE", "underflow", ["SQUARE", "ROOT"]),
    ],
    ids=["overflow", "underflow"],
)
def test_the_proposal_repairs_float16_and_needs_each_of_its_nodes(parity, model, node, fault, kept):
    for run in (
        compare(parity, model, in_float16(model)),
        compare(parity, model, None, "--backend", "imitate:f16"),
    ):
        assert outcome(run) == (1, "mismatch", "narrowing", node)
        assert f"{fault} in float16" in run.result["message"]
        assert (fault_of(run), kept_by(run)) == (fault, kept)
    assert outcome(compare(parity, model, in_float16(model, kept=kept))) == PASS
    for one in kept:
        assert compare(parity, model, in_float16(model, kept=[one])).status == 1


def test_an_overflow_that_reaches_no_output_is_harmless(parity):
    text = "g (float[8, 32] x) => (float[8, 32] y) { big = Mul(x, factor) y = Tanh(big) }"
    run = compare(parity, named(text, factor=6e4), None, "--backend", "imitate:f16")
    assert outcome(run) == PASS
    assert layers_of(run)["big"]["state"] == "harmless"


def test_a_wrong_weight_gets_no_proposal(parity):
    run = compare(parity, block(), in_float16(block(w1=WEIGHTS["w1"].T)), "--min-sqnr", 40)
    assert run.status == 1
    assert "proposal" not in run.result["comparison"]


def test_a_saturated_quantiser_is_named_with_its_range(parity, tmp_path):
    b = scale_weight(quantised(block(), tmp_path, "QDQ"), "context_scale", np.float32(1 / 8))
    run = compare(parity, block(), b)
    assert outcome(run) == (1, "mismatch", "narrowing", "context_QuantizeLinear")
    assert fault_of(run) == "saturation"
    assert "saturated quantiser: its range is" in run.result["message"]


def test_a_coarse_quantiser_is_the_one_to_keep_for_a_threshold(parity, tmp_path):
    b = scale_weight(quantised(block(), tmp_path, "QDQ"), "h0_scale", np.float32(32))
    run = compare(parity, block(), b, "--min-sqnr", 25)
    assert outcome(run) == (1, "mismatch", "precision", "h0_QuantizeLinear")
    assert kept_by(run) == ["H0", "H"]
    assert run.result["comparison"]["proposal"]["sqnr"] >= 25


def test_an_index_that_does_not_fit_32_bits_is_named(parity):
    text = """g (int64[2] x) => (int64[2] y) <int64 stride = {100000}, int64 size = {1000}> {
      offset = Mul(x, stride)
      y = Div(offset, size)
    }"""
    options = ["--backend", "imitate:i32"]
    assert outcome(compare(parity, named(text), None, *options, x=i64(5, 20000))) == PASS
    run = compare(parity, named(text), None, *options, x=i64(5, 30000))
    assert outcome(run) == (1, "mismatch", "narrowing", "OFFSET")
    assert "3000000000, an index or count that does not fit 32 bits" in run.result["message"]


@pytest.mark.parametrize(
    "traits, low, high",
    [("f16", 50, 75), ("bf16", 30, 55), ("tf32", 55, 80), ("f16,i32,flush", 50, 75)],
)
def test_a_sound_model_survives_and_the_report_says_imitated(parity, traits, low, high):
    run = compare(parity, block(), None, "--backend", f"imitate:{traits}")
    assert outcome(run) == PASS
    assert low < run.result["comparison"]["outputs"][0]["closeness"]["sqnr"] < high
    assert run.result["message"].startswith("imitated ")
    for form in ("report.json", "report.html", "matrix.md"):
        assert "no device: cpu imitates" in (run.out / form).read_text()


def test_bfloat16_has_room_where_float16_has_none(parity):
    assert outcome(compare(parity, LARGE_SCORES, None, "--backend", "imitate:bf16")) == PASS


def test_flushing_loses_what_subnormals_keep(parity):
    text = "g (float[8, 32] x) => (float[8, 32] y) { s = Mul(x, factor) y = Div(s, factor) }"
    model, x = named(text, factor=1e-3), X / 25
    assert outcome(compare(parity, model, None, "--backend", "imitate:f16", x=x)) == PASS
    run = compare(parity, model, None, "--backend", "imitate:f16,flush", x=x)
    assert outcome(run)[:3] == (1, "mismatch", "narrowing")
    assert fault_of(run) == "underflow"


@pytest.mark.parametrize(
    "traits, call, x, y",
    [
        ("f16", "Add(x, x)", f32(1 + 2**-11, 1 + 2**-10, 2**-24), f32(2, 2 + 2**-9, 2**-23)),
        ("bf16", "Add(x, x)", f32(1 + 2**-8, 1 + 2**-7, 2**100), f32(2, 2 + 2**-6, 2**101)),
        ("f16,flush", "Add(x, x)", f32(2**-15, 2**-14, 1), f32(0, 2**-13, 2)),
        ("tf32", "Add(x, x)", f32(1 + 2**-20, 0, 0), f32(2 + 2**-19, 0, 0)),
        ("tf32", "MatMul(x, x)", f32(1 + 2**-12, 0, 0), np.float32(1)),
    ],
)
def test_the_imitation_rounds_as_the_device_would(parity, tmp_path, traits, call, x, y):
    graph = f"g (float[3] x) => (float{list(y.shape) or ''} y) {{ y = {call} }}"
    write_case(tmp_path / "case", graph, [x], [y])
    run = parity("run", "case", "--backend", f"imitate:{traits}", "--rtol", 0, "--atol", 0)
    assert run.result["verdict"] == "pass"


@pytest.mark.parametrize(
    ("use", "first", "want"),
    [
        ("Sin(place)", 3000, (1, "mismatch", "narrowing", "PLACE")),
        ("Sin(place)", 1000, PASS),
        ("Sqrt(place)", 3000, PASS),
    ],
)
def test_a_position_that_float16_skips_is_a_fault_where_it_matters(parity, use, first, want):
    model = named(f"g (int64[64] x) => (float[64] y) {{ place = Cast<to = 1>(x) y = {use} }}")
    run = compare(parity, model, None, "--backend", "imitate:f16", x=first + np.arange(64))
    assert outcome(run) == want
    assert fault_of(run) == (None if want == PASS else "index")
