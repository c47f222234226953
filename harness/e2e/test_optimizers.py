"""`run` and `triage` name the optimiser pass at fault."""

from pathlib import Path

import numpy as np
import pytest
from support import f32, i64, write_case

TOY = "toy=python:optimizing_backend"
CUBE = "g (float[2] x) => (float[2] y) <float three = {3}> { y = Pow(x, three) }"
SUM_OF_SQUARES = """g (float[2] x) => (float[2] y) <float two = {2}> {
    square = Pow(x, two)
    y = Sum(square, x)
}"""
# 1 / 2 is 0 in integers. ONNX Runtime makes 6 / 2 of it.
RECIPROCAL = """g (int64[1] a, int64[1] b) => (int64[1] y) <int64 one = {1}> {
    reciprocal = Div(one, a)
    y = Mul(reciprocal, b)
}"""


def faults(*names):
    return {"PYTHONPATH": str(Path(__file__).parent), "FAULT": " ".join(names)}


@pytest.mark.parametrize("command", ["run", "triage"])
def test_a_wrong_value_names_its_pass(parity, tmp_path, command):
    case = write_case(tmp_path / "cube", CUBE, [f32(2, 3)], [f32(8, 27)])
    assert "optimizer" not in parity(command, case, "--backend", TOY, env=faults()).result
    run = parity(command, case, "--backend", TOY, env=faults("square"))
    assert (run.status, run.result["optimizer"]) == (1, "square")


def test_the_pass_at_fault_is_named_and_not_those_that_prepare_its_way(parity, tmp_path):
    case = write_case(tmp_path / "sum", SUM_OF_SQUARES, [f32(2, 3)], [f32(6, 12)])
    result = parity("triage", case, "--backend", TOY, env=faults("add_to_self")).result
    assert (result["verdict"], result["optimizer"]) == ("crash", "add_to_self")


def test_a_failure_with_every_pass_off_names_none(parity, tmp_path):
    case = write_case(tmp_path / "cube", CUBE, [f32(2, 3)], [f32(8, 28)])
    result = parity("triage", case, "--backend", TOY, env=faults("square")).result
    assert result["verdict"] == "mismatch" and "optimizer" not in result


def test_onnxruntime_names_its_pass_and_can_switch_it_off(parity, tmp_path):
    case = write_case(tmp_path / "reciprocal", RECIPROCAL, [i64(2), i64(6)], [i64(0)])
    assert parity("triage", case, "--backend", "onnxruntime").result["optimizer"] == "DivMulFusion"
    off = "onnxruntime.disabled_optimizers=Pad_Fusion,DivMulFusion"
    assert parity("run", case, "--backend", "onnxruntime", "--backend-option", off).status == 0


def test_reports_group_by_the_pass(parity, tmp_path):
    write_case(tmp_path / "cases/cube", CUBE, [f32(2, 3)], [f32(8, 27)])
    fourth = CUBE.replace("{3}", "{4}").replace("y = Pow(x, three)", "p = Pow(x, three) y = Neg(p)")
    write_case(tmp_path / "cases/fourth", fourth, [f32(2, 3)], [f32(-16, -81)])
    run = parity("run", "cases", "--backend", TOY, env=faults("square"))
    assert "toy, mismatch, optimizer square: 2 cases" in run.stdout


def test_an_adapter_lists_its_passes_through_the_protocol(parity, tmp_path):
    identity = "g (float[1] x) => (float[1] y) { y = Identity(x) }"
    case = write_case(tmp_path / "c", identity, [np.float32([1])], [np.float32([1])])
    (tmp_path / "fault.py").write_text(
        "if action == 'hello': reply['optimizers'] = ['first', 'second', 'third']\n"
        "if action == 'prepare': is_on = 'second' not in request.get('disabled_optimizers', [])\n"
        "if action == 'run' and is_on: y['data'] = 'AAAAAA=='\n"
    )
    adapter = Path(__file__).with_name("echo_adapter.py")
    spec = f'echo=exec:python {adapter} "$(cat fault.py)"'
    assert parity("triage", case, "--backend", spec).result["optimizer"] == "second"
