"""`python:MODULE`, on modules that misbehave to order, and on two real ones."""

import os
import signal
import sys
from pathlib import Path

import pytest
from external_support import (
    every_kind_of_value,
    external_data_case,
    int64_case,
    middle_result,
    three_cases,
)
from support import ROOT

ENV = {
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    "PYTHONDONTWRITEBYTECODE": "1",
}
REFERENCE = "python:reference_backend"

# It returns its inputs, unless FAULT has other ideas about an `x` that starts with 13 or 7.
MODULE = """
import os, sys, time, unittest
import numpy as np
from onnx.backend.test.runner import BackendIsNotSupposedToImplementIt

class Prepared:
    def run(self, inputs):
        x = inputs[0]
        if x.size and x.flat[0] in (13, 7):
            print("last words", file=sys.stderr)
            FAULT
        return inputs

def prepare(model, device, level=None):
    global given
    given = (device, level)
    return Prepared()
"""


@pytest.fixture
def echo(parity, tmp_path):
    def run(cases, fault="pass", *more, top=""):
        (tmp_path / "echo.py").write_text(MODULE.replace("FAULT", fault) + top)
        return parity("run", cases, "--backend", "echo=python:echo", "--jobs", 1, *more, env=ENV)

    return run


def test_every_kind_of_value_crosses_the_bridge(echo, tmp_path):
    result = echo(every_kind_of_value(tmp_path)).result
    assert (result["verdict"], result["parity"], result["placement"]) == ("pass", "agree", None)


@pytest.mark.parametrize(
    ("fault", "verdict", "words"),
    [
        ("raise unittest.SkipTest('later')", "unsupported", "later"),
        ("raise BackendIsNotSupposedToImplementIt('never')", "unsupported", "never"),
        ("raise NotImplementedError('Identity')", "unsupported", "Identity"),
        ("raise ValueError('bad\\n\\udc80') from KeyError(3)", "error", "bad ? (from KeyError: 3)"),
        ("sys.exit(0)", "crash", "exited with status 0"),
        ("return None", "error", "returned NoneType"),
        ("return x[None]", "error", "returned ndarray"),
        ("return []", "error", "gave 0 outputs"),
        ("return [x, x]", "error", "gave 2 outputs"),
        ("return [object()]", "error", "no number or string"),
        ("return [x.astype(complex)]", "error", "complex128"),
        ("return [x.astype(float)]", "mismatch", "got type float64"),
        ("return [list(x)]", "mismatch", "got a sequence"),
        ("return [None]", "mismatch", "got nothing"),
        ("x += 1", "mismatch", "2 of 2 wrong"),
    ],
)
def test_a_fault_costs_one_result(echo, tmp_path, fault, verdict, words):
    result = middle_result(echo(three_cases(tmp_path), fault))
    assert result["verdict"] == verdict
    assert words in result["message"]


@pytest.mark.parametrize(
    ("fault", "verdict", "number"),
    [("os.abort()", "crash", signal.SIGABRT), ("time.sleep(600)", "timeout", None)],
)
def test_the_report_keeps_the_signal_and_stderr(echo, tmp_path, fault, verdict, number):
    result = middle_result(echo(three_cases(tmp_path), fault, "--timeout", 3))
    assert (result["verdict"], result.get("signal")) == (verdict, number)
    assert "last words" in result["stderr"]


def test_a_crash_that_an_earlier_case_set_up_says_so(echo, tmp_path):
    top = "calls = []\ndef is_compatible(model):\n    calls.append(1)\n    return True"
    result = middle_result(echo(three_cases(tmp_path), "len(calls) > 1 and os.abort()", top=top))
    assert result["verdict"] == "crash"
    assert "the fault may lie in cases/a" in result["message"]


def test_noise_and_odd_layouts_change_nothing_and_one_process_serves_all(echo, tmp_path):
    noise = (
        "os.write(1, b'chatter' * 99999); sys.stdin.read(); return [x[::-1].astype('>f4')[::-1]]"
    )
    run = echo(three_cases(tmp_path), noise, top="print('chatter'); open('starts', 'a').write('.')")
    assert run.status == 0
    assert "chatter" not in run.stdout + run.stderr
    assert (tmp_path / "starts").read_text() == "."


def test_an_incompatible_model_is_unsupported(echo, tmp_path):
    run = echo(int64_case(tmp_path), top="def is_compatible(model): return False")
    assert (run.status, run.result["verdict"]) == (1, "unsupported")


@pytest.mark.parametrize(
    ("declared", "returned", "verdict", "cause"),
    [
        ("{'int64': 'int32'}", "int32", "pass", None),
        ("{np.int64: np.int32}", "int32", "pass", None),
        ("{}", "int32", "mismatch", "dtype"),
        ("{'int64': 'int32'}", "int16", "mismatch", "dtype"),
        ("{'int64': 'int32'}", "int64", "mismatch", "storage-dtype"),
    ],
)
def test_storage_must_be_declared(echo, tmp_path, declared, returned, verdict, cause):
    fault = f"assert x.dtype == 'int64'; return [x.astype('{returned}')]"
    result = echo(int64_case(tmp_path), fault, top=f"storage_types = {declared}").result
    assert (result["verdict"], result["cause"]) == (verdict, cause)


def test_options_reach_prepare(echo, tmp_path):
    options = ["--backend-option", "echo.device=NPU:1", "--backend-option", "echo.level=2"]
    run = echo(int64_case(tmp_path), "raise ValueError(given)", *options)
    assert "('NPU:1', 2)" in run.result["message"]


@pytest.mark.parametrize(
    ("top", "flags", "cause"),
    [
        ("import absent_package", [], "No module named 'absent_package'"),
        ("del prepare", [], "has no prepare()"),
        ("print('going down'); os.abort()", [], "going down"),
        ("def supports_device(device): return False", [], 'does not support device "CPU"'),
        ("storage_types = {'int64': 'i32'}", [], '"i32" is not a type'),
        ("", ["--backend-option", "echo.speed=9"], 'no option "speed"'),
    ],
)
def test_a_module_that_cannot_start_exits_2(echo, top, flags, cause):
    run = echo("models/relu", "pass", *flags, top=top)
    assert run.status == 2
    assert cause in run.stderr


@pytest.mark.parametrize(
    ("env", "cause"), [(ENV, "No module named 'absent'"), ({"PATH": "/none"}, "python3 on PATH")]
)
def test_a_missing_module_or_python_exits_2(parity, env, cause):
    run = parity("run", "models/relu", "--backend", "python:absent", env=env)
    assert run.status == 2
    assert cause in run.stderr


def test_a_replaced_initializer_is_not_silently_dropped(parity):
    run = parity("run", "models/initializer_as_default", "--backend", REFERENCE, env=ENV)
    assert run.result["verdict"] == "unsupported"


def test_external_data_is_loaded(parity, tmp_path):
    case = external_data_case(tmp_path)
    assert parity("run", case, "--backend", REFERENCE, env=ENV).result["verdict"] == "pass"


@pytest.mark.parametrize(
    ("spec", "passes"),
    [(REFERENCE, 1880), ("python:onnxruntime.backend.backend:OnnxRuntimeBackend", 1500)],
)
def test_real_modules_run_the_official_suite(parity, spec, passes):
    verdicts = [r["verdict"] for r in parity("run", "onnx", "--backend", spec, env=ENV).results]
    assert len(verdicts) == len(parity("list", "onnx").stdout.split())
    assert verdicts.count("pass") >= passes


def test_a_module_of_the_users_own_wins_over_a_bundled_one(parity, tmp_path):
    (tmp_path / "reference_backend.py").write_text(MODULE.replace("FAULT", "raise KeyError"))
    run = parity("run", three_cases(tmp_path), "--backend", REFERENCE, env=ENV)
    assert middle_result(run)["verdict"] == "error"


def test_a_module_can_be_named_by_its_file(parity):
    spec = f"python:{ROOT}/backends/examples/reference_backend.py"
    assert parity("run", "models/relu", "--backend", spec, env=ENV).result["verdict"] == "pass"
