"""Each command decides in the same way, and its defaults check as much as they can."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx_parity
import pytest
from compare_support import compare, in_float16, named, outcome
from subtle_support import erratic, run_subtle, saved
from support import PROGRAM, ROOT, environment, model_from, write_case

HERE = Path(__file__).parent
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(8, 32)).astype(np.float32)
TRAINING = """g (float[8, 32] x) => (float[8, 32] y) <float ratio = {0.5}, bool on = {1}> {
  kept = Dropout(x, ratio, on)
  y = Tanh(kept)
}"""


def hunt(parity, habit, *patterns, count=30):
    for position, text in enumerate(patterns):
        header = '<ir_version: 10, opset_import: ["": 17]>\n'
        (parity.folder / f"mine{position}.onnxtxt").write_text(f"{header}mine{position} {text}")
    files = [f"--patterns=mine{position}.onnxtxt" for position in range(len(patterns))]
    return erratic(parity, "hunt", habit, *files, "--filter=mine*", "--count", count, "--jobs=1")


def test_triage_takes_no_unverifiable_node_for_right(parity):
    text = """g (float[8, 32] x) => (float[8, 32] y) <float far = {1e7}, float tiny = {1e-12}> {
      raised = Add(x, far)
      lowered = Sub(raised, far)
      faint = Mul(lowered, tiny)
      y = Add(faint, x)
    }"""
    np.save(parity.folder / "x.npy", X)
    run = erratic(parity, "triage", "zero-sub", saved(parity, text), "--input=x=x.npy")
    assert (run.status, run.result["verdict"], run.result["node"]["op"]) == (1, "mismatch", "Sub")


def test_a_conversion_is_not_excused_by_its_own_rounding(parity):
    a = named("g (float[8, 32] x) => (float[8, 32] y) { y = Tanh(x) }")
    b = named(
        "g (float[8, 32] x) => (float[8, 32] y) { t = Tanh(x) up = Add(t, far) y = Sub(up, far) }",
        far=20000,
    )
    assert outcome(compare(parity, a, b))[:3] == (1, "mismatch", "value")


def test_a_tiny_weight_that_a_converter_raises_is_rounding(parity):
    a = named("g (float[8, 32] x) => (float[8, 32] y) { y = Mul(x, w) }", w=[1e-30, *[0.9] * 31])
    assert outcome(compare(parity, a, in_float16(a), x=X * 4))[:2] == (0, "pass")


def test_a_hunt_takes_no_equal_zeros_for_a_tie(parity):
    pattern = "(float[N, 9] x) => (int64[N, 1] y) { r = Relu(x) y = ArgMax<axis = 1>(r) }"
    run = hunt(parity, "argmax", pattern)
    outcomes = run.report["hunt"]["outcomes"]
    assert run.status == 1
    assert "imprecise" not in outcomes
    assert outcomes["failed"] >= 20


SUM = "(float[N, 3] x, float[3] w) => (float[N, 3] y) { s = Add(x, w) y = Tanh(s) }"


@pytest.mark.parametrize("habit, verdict", [("garbage", "mismatch"), ("aborts", "crash")])
def test_a_hunt_finds_a_backend_that_fails_one_run_in_ten(parity, habit, verdict):
    run = hunt(parity, habit, SUM, count=150)
    assert run.status == 1
    assert f"findings/{verdict}-unrepeatable" in run.by("case")


def test_a_hunt_finds_state_that_leaks_from_the_model_before(parity):
    run = hunt(parity, "leaks", SUM, SUM.replace("Add", "Sub"), count=40)
    result = run.by("case")["findings/mismatch-leaked-state"]
    assert (run.status, result["cause"]) == (1, "leaked-state")
    folder = run.out / result["case"]
    (before,) = folder.glob("before/*/model.onnx")
    assert "Sub" in {node.op_type for node in onnx.load(before).graph.node}
    script = subprocess.run(
        [sys.executable, folder / "repro.py"],
        env=environment(PYTHONPATH=str(HERE)),
        capture_output=True,
    )
    assert b"Not equal to tolerance" in script.stderr
    assert parity("run", folder, "--backend=cpu").status == 0


def test_what_follows_an_unsorted_top_k_may_be_in_any_order(parity):
    text = """g (float[8, 32] x) => (float[8, 5] y) <int64[1] k = {5}> {
      best, where = TopK<sorted = 0>(x, k)
      y = Neg(best)
    }"""
    run = erratic(parity, "run", "other-order", saved(parity, text))
    assert (run.status, run.result["verdict"]) == (0, "pass")
    assert erratic(parity, "compare", "other-order", "m.onnx", "--min-sqnr=40").status == 0


def test_a_random_op_does_not_excuse_zeros(parity):
    text = """g (float[8, 32] x) => (float[8, 32] y) {
      noise = RandomNormalLike(x)
      y = Add(x, noise)
    }"""
    case = write_case(parity.folder / "case", text, [X], [X + X[::-1]])
    assert parity("run", case, "--backend=onnxruntime").status == 0
    run = erratic(parity, "run", "zeros", case)
    assert (run.status, run.result["verdict"]) == (1, "mismatch")


def test_a_model_in_training_mode_does_not_pass_against_any_outputs(monkeypatch, tmp_path):
    monkeypatch.setenv("ONNX_PARITY_PROGRAM", str(PROGRAM))
    monkeypatch.chdir(tmp_path)
    for expected in (np.full_like(X, 1000), np.tanh(X)):
        with pytest.raises(onnx_parity.ParityError, match="training mode"):
            onnx_parity.assert_parity(model_from(TRAINING), [X], [expected])


def test_a_threshold_holds_for_the_layers_of_a_model_with_random_outputs(parity):
    text = """g (float[8, 32] x) => (float[8, 32] y) {
      h = Mul(x, w)
      noise = RandomNormalLike(x)
      y = Add(h, noise)
    }"""
    run = compare(parity, named(text, w=1), named(text, w=1.1), "--min-sqnr=40")
    assert outcome(run)[:2] == (1, "mismatch")
    assert outcome(run)[3] == "H"
    model = saved(parity, text.replace("Mul(x, w)", "Tanh(x)"))
    assert (
        run_subtle(parity, Path(model), "--min-sqnr=40", command="compare", Tanh="y * 101").status
        == 1
    )


def test_a_bare_model_on_the_reference_alone_is_held_to_another(parity):
    model = saved(parity, "g (float[8, 32] x) => (float[8, 32] y) { t = Tanh(x) y = Sub(t, x) }")
    run = parity("run", model, "--backend=cpu")
    assert (run.status, run.result["verdict"]) == (0, "pass")
    run = erratic(parity, "run", "zero-sub", model, "--reference=b=python:erratic_backend")
    assert (run.status, run.result["verdict"]) == (1, "mismatch")


def test_a_stored_case_gets_computed_bounds(parity):
    text = "g (float[8, 32] x) => (float[8, 32] y) { y = Tanh(x) }"
    case = write_case(parity.folder / "case", text, [X], [np.tanh(X)])
    faulty = [f"--backend=b=python:{ROOT}/harness/benchmarks/planted_fault.py"]
    faulty += ["--backend-option=b.node=y", "--backend-option=b.fault=1.0001"]
    assert parity("run", case, *faulty).result["verdict"] == "mismatch"
    assert parity("run", case, *faulty, "--tolerance=onnx").status == 0


def test_a_stored_case_raises_no_alarm_where_terms_cancel(parity):
    text = (
        "g (float[64, 4096] x) => (float[64, 1] y) <int64[1] last = {1}> { y = ReduceSum(x, last) }"
    )
    x = RANDOM.normal(size=(64, 4096)).astype(np.float32)
    x[0, 2048:] = -RANDOM.permutation(x[0, :2048])
    case = write_case(
        parity.folder / "case", text, [x], [x.sum(1, float, keepdims=True).astype("f")]
    )
    assert parity("run", case, "--backend=onnxruntime").status == 0
