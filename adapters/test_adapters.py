"""The adapters that ci/adapters has installed, on their real runtimes."""

import os

import pytest
from support import Parity, f32, i64, write_case

pytestmark = pytest.mark.parametrize("name", ["rten", "onnxruntime-web"])


@pytest.fixture
def parity(tmp_path):
    env = {"ONNX_PARITY_ADAPTERS": os.environ["ONNX_PARITY_ADAPTERS"]}
    return lambda *words: Parity(tmp_path)(*words, env=env)


def test_the_check_finds_no_fault(parity, name):
    run = parity("backends", "--check", "--backend", name)
    assert run.status == 0, run.stdout
    assert "ok       external data" in run.stdout


def test_official_cases_pass(parity, name):
    cases = [
        "relu",
        "matmul_3d",
        "and2d",
        "argmax_keepdims_random",
        "top_k",
        "basic_conv_with_padding",
    ]
    run = parity("run", *(f"onnx/node/test_{case}" for case in cases), "--backend", name)
    assert [result["verdict"] for result in run.results] == ["pass"] * len(cases)


def test_a_lack_a_failure_and_a_wrong_value_are_told_apart(parity, tmp_path, name):
    unary = "g (float[2] x) => (float[2] y) { y = Neg (x) }"
    gather = "g (float[2] x, int64[1] i) => (float[1] y) { y = Gather (x, i) }"
    write_case(tmp_path / "s/a", unary.replace("Neg", "Novel"), [f32(1, 2)], [f32(1, 2)])
    write_case(tmp_path / "s/b", gather, [f32(1, 2), i64(9)], [f32(1)])
    write_case(tmp_path / "s/c", unary, [f32(1, 2)], [f32(-1, 2)])
    run = parity("run", "s", "--backend", name, "--jobs", 1)
    assert [result["verdict"] for result in run.results] == ["unsupported", "error", "mismatch"]


def test_triage_runs_each_node_alone(parity, tmp_path, name):
    model = "g (float[2] x) => (float[2] y) { a = Neg (x) y = Exp (a) }"
    case = write_case(tmp_path / "c", model, [f32(0, 0)], [f32(1, 1)])
    result = parity("triage", case, "--backend", name).result
    assert [error["node"]["op"] for error in result["node_errors"]] == ["Neg", "Exp"]
