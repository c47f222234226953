"""`scoreboard`, on one runtime that is right, one that is wrong, and one that cannot start."""

import json
import sys

from external_support import int64_case, three_cases
from support import ROOT


def test_each_runtime_is_scored_by_op_type_and_opset(parity, tmp_path):
    int64_case(three_cases(tmp_path))
    echo = f"exec:{sys.executable} -S {ROOT}/harness/e2e/echo_adapter.py"
    specs = {
        "right": f"{echo} pass",
        "wrong": f"""{echo} 'if is_middle: y["data"] = "AAAAAAAAAAA="'""",
        "broken": "exec:false",
    }
    for name, spec in specs.items():
        (tmp_path / f"{name}.json").write_text(json.dumps({"schema": 1, "spec": spec}))
    env = {"ONNX_PARITY_ADAPTERS": str(tmp_path), "PATH": "/bin"}
    chosen = ["--backend", "right", "--backend", "wrong"]
    assert parity("scoreboard", "cases", *chosen, "--out", "board", env=env).status == 0
    overview, ops, causes = (
        (tmp_path / "board" / name).read_text() for name in ("README.md", "ops.md", "causes.md")
    )
    assert "| wrong | echo 7.1 | Toy |" in overview
    assert "| float32 | 3 | 3 | 2, 1 wrong |" in overview
    assert "| int64 | 1 | 1 | 1 |" in overview
    assert "| 18 | 4 | 4 | 3, 1 wrong |" in overview
    assert "| Identity | 4 | 4 | 3, 1 wrong |" in ops
    assert "| 1 | value | Identity | cases/b |" in causes

    assert (
        parity("scoreboard", "cases", "--backend", "broken", "--out", "board", env=env).status == 2
    )
    (tmp_path / "wrong.json").write_text(json.dumps({"schema": 1, "spec": "exec:false"}))
    assert parity("scoreboard", "cases", *chosen, "--out", "board", "--resume", env=env).status == 0


def test_a_runtime_that_nobody_named_may_be_left_out(parity, tmp_path):
    (tmp_path / "broken.json").write_text(json.dumps({"schema": 1, "spec": "exec:false"}))
    run = parity(
        "scoreboard", "models/relu", "--out", "board", env={"ONNX_PARITY_ADAPTERS": str(tmp_path)}
    )
    assert run.status == 0
    assert "Left out: backend broken cannot start" in run.stdout
    assert "| onnxruntime | 1 | 0 |" in (tmp_path / "board/README.md").read_text()


def test_by_default_the_suite_of_onnxruntime_is_a_part_of_its_own(parity, tmp_path):
    assert parity("scoreboard", "--backend", "cpu", "--out", "board").status == 0
    board = tmp_path / "board"
    assert "(microsoft/README.md)" in (board / "README.md").read_text()
    assert "MatMulNBits" not in (board / "ops.md").read_text()
    assert "| com.microsoft.MatMulNBits |" in (board / "microsoft/ops.md").read_text()
    count = len(parity("list", "microsoft").stdout.split())
    assert f"| cpu | {count} | 0 |" in (board / "microsoft/README.md").read_text()


def wrong_cases():
    groups = json.loads((ROOT / "expected/scoreboard/wrong_cases.json").read_text())["wrong_cases"]
    return {case: group["reason"] for group in groups for case in group["cases"]}


def test_a_case_with_wrong_outputs_counts_for_and_against_nobody(parity, tmp_path):
    """The evaluator made the wrong values of AveragePool, so it passes that case."""
    backends = ["--backend", "cpu", "--backend", "reference"]
    run = parity("scoreboard", *wrong_cases(), "onnx/node/test_neg", *backends, "--out", "board")
    assert run.status == 0
    overview = (tmp_path / "board/README.md").read_text()
    assert "| cpu | 1 | 0 |" in overview
    assert "| reference | 1 | 0 |" in overview
    assert "| 18 | onnx/node/test" in overview.split("## Left out")[1]
    for page in ("ops.md", "causes.md"):
        assert "pool" not in (tmp_path / "board" / page).read_text().lower()


def test_the_cases_left_out_are_those_that_cpu_is_known_to_miss():
    known = json.loads((ROOT / "expected/cpu.json").read_text())["known_failures"]
    assert wrong_cases() == {e["case"]: e["reason"] for e in known if e["verdict"] == "mismatch"}
