"""Models that `cpu` cannot run, or cannot compare as a whole."""

import shutil

import onnx
import pytest
from external_support import needs_onnxruntime
from support import ROOT, f32, write_case

pytestmark = needs_onnxruntime

HEADER = '<ir_version: 10, opset_import: ["": 18, "com.microsoft": 1, "own": 1]>'
FOREIGN = """g (float[2, 2] x) => (float[2, 2] y) <float[2, 2] w = {4, 0, 0, 4},
    int64[2, 1] rows = {1, 0}> {
    sum = Add (x, w)
    inverse = com.microsoft.Inverse (sum)
    wave = Sin (inverse)
    y = com.microsoft.GatherND (wave, rows)
}"""
NOISY = """g (float[2, 8] x) => (float[2, 8] y) {
    before = Sin (x)
    noise = RandomNormalLike (x)
    sum = Add (before, noise)
    y = Tanh (sum)
}"""
MINE = ["--backend", "mine=python:planted_fault", "--backend-option", "mine.fault=scale"]


@pytest.fixture(autouse=True)
def backend_with_a_fault(tmp_path):
    source = (ROOT / "harness/benchmarks/planted_fault.py").read_text()
    # A fault that a fixed rule can see.
    source += '\nFAULTS["scale"] = followed_by("Mul", 1.25)\n'
    (tmp_path / "planted_fault.py").write_text(source)


def save(folder, graph, header=HEADER):
    onnx.save(onnx.parser.parse_model(f"{header}\n{graph}"), folder / "m.onnx")


def with_fault_at(node):
    return [*MINE, "--backend-option", f"mine.node={node}"]


def test_every_missing_op_is_listed_once(parity, tmp_path):
    graph = """g (float[2] x, bool c) => (float[2] y) {
        a = own.First (x)
        b = own.First (a)
        d = If (c) <then_branch = t () => (float[2] p) { p = own.InBranch (b) },
                    else_branch = e () => (float[2] q) { q = Relu (b) }>
        y = own.Call (d)
    }
    <domain: "own", opset_import: ["own": 1]> Call (x) => (y) { y = own.InFunction (x) }
    <domain: "own", opset_import: ["own": 1]> Unused (x) => (y) { y = own.NeverCalled (x) }"""
    save(tmp_path, graph)
    result = parity("run", "m.onnx", "--backend", "cpu").result
    assert result["verdict"] == "unsupported"
    assert result["message"] == (
        "op own.First is not known in opset 1; also missing: own.InBranch, own.InFunction"
    )


@pytest.mark.parametrize(
    ("header", "advice"),
    [
        ('<ir_version: 15, opset_import: ["": 18]>', "save the model with ir_version 14 or lower"),
        ('<ir_version: 14, opset_import: ["": 30]>', "export the model for opset 29 or lower"),
    ],
)
def test_a_newer_version_gets_one_line_of_advice(parity, tmp_path, header, advice):
    save(tmp_path, "g (float[2] x) => (float[2] y) { y = Relu (x) }", header)
    result = parity("run", "m.onnx", "--backend", "cpu").result
    assert result["verdict"] == "unsupported"
    assert advice in result["message"]
    assert "\n" not in result["message"]


def test_onnxruntime_takes_the_place_of_cpu_and_says_so(parity, tmp_path):
    save(tmp_path, FOREIGN)
    run = parity("run", "m.onnx", *with_fault_at("nothing"))
    assert (run.status, run.result["verdict"], run.result["parity"]) == (0, "pass", "agree")
    assert run.result["reference"] == "onnxruntime"
    assert "also missing: com.microsoft.GatherND), so the reference is ONNX Runtime" in run.stdout


def test_a_reference_that_was_asked_for_stays(parity, tmp_path):
    save(tmp_path, FOREIGN)
    run = parity("run", "m.onnx", "--reference", "cpu", *with_fault_at("nothing"))
    assert (run.status, run.result["doubt"]) == (1, "no-reference")


def test_onnxruntime_does_not_vouch_for_itself(parity, tmp_path):
    save(tmp_path, FOREIGN)
    run = parity("run", "m.onnx", "--backend", "onnxruntime")
    assert (run.status, run.result["doubt"]) == (1, "same-code")


def test_the_next_model_has_cpu_again(parity, tmp_path):
    save(tmp_path, FOREIGN)
    shutil.move(tmp_path / "m.onnx", tmp_path / "a.onnx")
    save(tmp_path, "g (float[4] x) => (float[4] y) { y = Sin (x) }")
    run = parity("run", "a.onnx", "m.onnx", "--jobs", 1, *with_fault_at("nothing"))
    assert [result.get("reference") for result in run.results] == ["onnxruntime", None]
    assert run.status == 0


@pytest.mark.parametrize(
    ("value", "op"),
    [("sum", "Add"), ("inverse", "com.microsoft.Inverse"), ("wave", "Sin")],
)
def test_triage_names_a_node_before_at_or_after_a_missing_op(parity, tmp_path, value, op):
    save(tmp_path, FOREIGN)
    run = parity("triage", "m.onnx", *with_fault_at(value))
    assert (run.result["verdict"], run.result["node"]["op"]) == ("mismatch", op)
    repro = run.out / "repro"
    assert len(onnx.load(repro / "model.onnx").graph.node) == 1
    assert parity("run", repro, *with_fault_at(value)).result["verdict"] == "mismatch"
    assert parity("run", repro, "--backend", "onnxruntime").result["verdict"] == "pass"


def test_a_stored_case_is_diagnosed_past_a_missing_op(parity, tmp_path):
    graph = """g (float[1, 1] x) => (float[1, 1] y) {
        inverse = com.microsoft.Inverse (x)
        y = Neg (inverse)
    }"""
    model = onnx.parser.parse_model(f"{HEADER}\n{graph}")
    write_case(tmp_path / "case", model, [f32([4])], [f32([-0.25])])
    assert parity("run", "case", *with_fault_at("y")).result["node"]["op"] == "Neg"


@pytest.mark.parametrize(("value", "op"), [("before", "Sin"), ("y", "Tanh")])
def test_a_fault_on_either_side_of_a_random_op_fails_a_run(parity, tmp_path, value, op):
    save(tmp_path, NOISY)
    run = parity("run", "m.onnx", *with_fault_at(value))
    assert (run.status, run.result["verdict"], run.result["node"]["op"]) == (1, "mismatch", op)


def test_a_right_backend_with_random_ops_stays_unverified(parity, tmp_path):
    save(tmp_path, NOISY)
    run = parity("run", "m.onnx", *with_fault_at("nothing"))
    assert (run.status, run.result["doubt"]) == (0, "random")
    assert run.result["tracing"]["nodes"] == 4
