"""What a mismatch says, and what it costs."""

import subprocess
import sys

import numpy as np
import pytest
from external_support import cached
from support import PROGRAM, environment, f32, write_case

NEG = "g (float[N] x) => (float[N] y) { y = Neg (x) }"
PEAK = """import os, subprocess, sys
print(os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)[2].ru_maxrss)"""


@pytest.mark.parametrize("padding", [0, 5000])
def test_the_quoted_element_and_the_largest_errors_are_told_apart(parity, tmp_path, padding):
    want = np.concatenate([f32(*[1] * 8), np.ones(padding, np.float32), f32(1000, 1e-9)])
    got = want.copy()
    got[:8] += np.linspace(0.5, 0.4, 8, dtype=np.float32)
    got[-2:] = 1005, 1e-9 + 2e-7
    case = write_case(tmp_path / "c", NEG, [-got], [want])
    message = parity("run", case, "--backend", "cpu", "--tolerance", "onnx").result["message"]
    assert message.startswith("y[0]: got 1.5, want 1 ")
    assert "that element is the furthest past its tolerance" in message
    assert f"largest error is 5 at y[{8 + padding}]" in message
    assert f"largest relative error 200 at y[{9 + padding}]" in message


@pytest.mark.parametrize(("kind", "dtype"), [("float", "f4"), ("float16", "f2"), ("double", "f8")])
@pytest.mark.parametrize(
    ("x", "y", "warnings"),
    [
        (0.0, 0.0, ["y[1]: got -0, want +0; zeros with the other sign: 1"]),
        (-0.0, -0.0, ["y[1]: got +0, want -0; zeros with the other sign: 1"]),
        (0.0, -0.0, []),
    ],
)
def test_a_zero_of_the_other_sign_passes_with_a_warning(
    parity, tmp_path, kind, dtype, x, y, warnings
):
    model = NEG.replace("float", kind)
    case = write_case(tmp_path / "c", model, [np.array([1, x], dtype)], [np.array([-1, y], dtype)])
    run = parity("run", case, "--backend", "cpu")
    assert (run.status, run.result["verdict"]) == (0, "pass")
    assert run.result.get("warnings", []) == warnings


@pytest.mark.skipif(cached("CMAKE_BUILD_TYPE") == "Sanitize", reason="freed memory is held back")
@pytest.mark.parametrize("backend", ["cpu", "vulkan"])
def test_a_large_mismatch_takes_little_more_memory_than_a_pass(tmp_path, backend):
    x = np.linspace(1, 2, 20 << 20, dtype=np.float32)

    def peak(name, y):
        case = write_case(
            tmp_path / name, NEG.replace("y = Neg (x)", "a = Abs (x) y = Neg (a)"), [x], [y]
        )
        words = [PROGRAM, "run", case, "--backend", backend, "--out", tmp_path / "out"]
        done = subprocess.run(
            [sys.executable, "-S", "-c", PEAK, *words], capture_output=True, env=environment()
        )
        assert (b"FAIL" in done.stderr) == (name == "wrong")
        return int(done.stdout)

    right = peak("right", -x)
    assert right > 3 * x.nbytes / 1024
    assert peak("wrong", -1.01 * x) < 1.5 * right
