"""`backends --profile`, on backends whose arithmetic is known."""

import json
import re

import pytest
from support import ROOT, model_from

SUBTLE = f"python:{ROOT}/harness/e2e/subtle_backend.py"
IN_ORDER = "np.cumsum({0}[..., None] * {1}, axis=1, dtype={2})[:, -1]"
REVERSED = ("x[0][:, ::-1]", "x[1][::-1]")


def profile(parity, backend, **faults):
    run = parity("backends", "--profile", "--backend", backend, env={"SUBTLE": json.dumps(faults)})
    assert run.status == 0, run.stderr
    return dict(re.findall(r"^  (\S.*?)  +(\S.*)$", run.stdout, re.M))


@pytest.mark.parametrize(
    ("backend", "trait", "finding", "claim"),
    [
        ("cpu", "float32 MatMul operands", "24 bits", "f32"),
        ("imitate:tf32", "float32 MatMul operands", "11 bits", "tf32"),
        ("imitate:tf32", "float32 Conv operands", "11 bits", "tf32"),
        ("imitate:f16", "float32 results", "11 bits", "f16"),
        ("imitate:bf16", "float32 results", "8 bits", "bf16"),
        ("imitate:i32", "int64", "32 bits", "f32"),
        ("imitate:flush", "float32 small values", "subnormals are flushed", "f32"),
        ("vulkan", "int64", "32 bits", "f32"),
    ],
)
def test_each_imitated_trait_is_found(parity, backend, trait, finding, claim):
    lines = profile(parity, backend)
    assert lines[trait].startswith(finding)
    assert lines["claim that fits"].split(",")[0] == claim


@pytest.mark.parametrize(
    ("op", "expression", "trait", "finding", "claim"),
    [
        (
            "MatMul",
            IN_ORDER.format("x[0]", "x[1]", "y.dtype"),
            "float32 MatMul sums",
            "24 bits, added from the first term to the last",
            "f16-sums",
        ),
        (
            "MatMul",
            IN_ORDER.format(*REVERSED, "np.float32"),
            "float32 MatMul sums",
            "24 bits, added from the last term to the first",
            "f32",
        ),
        (
            "MatMul",
            "(x[0].astype('f').view('i') & -8192).view('f') @ x[1]",
            "float32 MatMul operands",
            "11 bits, cut short",
            "tf32",
        ),
        ("Atan", "y * np.float32(1 + 2.0**-14)", "float32 Atan", "right to 13 bits", "wgsl"),
        ("Sigmoid", "y * np.float32(1 + 2.0**-9)", "float32 Sigmoid", "right to 8 bits", "f32"),
        ("Conv", "y + np.float32(1e-7)", "float32 3x3 Conv", "by a transform", "f32"),
        (
            "MatMulInteger",
            "y * 0 + 32767 * (x[0].shape[-1] // 2)",
            "int8 products",
            "pairs saturate at 16 bits",
            "f32",
        ),
    ],
)
def test_each_way_to_compute_is_found(parity, op, expression, trait, finding, claim):
    lines = profile(parity, SUBTLE, **{op: expression})
    assert lines[trait].startswith(finding)
    assert lines["claim that fits"].split(",")[0] == claim


@pytest.mark.parametrize(
    ("expression", "is_explained"), [("half(x[0]) @ half(x[1])", True), ("y * 1.0002", False)]
)
def test_a_mismatch_is_explained_only_by_a_measured_trait(
    parity, tmp_path, expression, is_explained
):
    model = "g (float[8, 64] x, float[64, 8] w) => (float[8, 8] y) { y = MatMul (x, w) }"
    (tmp_path / "m.onnx").write_bytes(model_from(model).SerializeToString())
    env = {"SUBTLE": json.dumps({"MatMul": expression})}
    result = parity("run", "m.onnx", "--backend", SUBTLE, env=env).result
    assert result["verdict"] == "mismatch"
    assert ("--precision tf32" in result["message"]) == is_explained
