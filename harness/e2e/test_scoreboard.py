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
