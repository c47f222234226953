"""The form of bench's output. Its figures belong to ci/benchmark."""

import onnx
from support import model_from


def test_each_backend_gets_a_row_of_times(parity, tmp_path):
    onnx.save(model_from("g (float[n] x) => (float[n] y) { y = Exp(x) }"), tmp_path / "m.onnx")
    run = parity("bench", "m.onnx", "--backend", "cpu", "--backend", "v=vulkan", "--dim", "n=8")
    rows = [line.split() for line in run.stdout.splitlines()[1:]]
    assert run.status == 0
    assert [row[3] for row in rows] == ["cpu", "v"]
    assert all(float(time) >= 0 for row in rows for time in row[:3])
    assert "OpenBLAS" in run.stdout


def test_a_backend_that_cannot_run_the_model_gets_no_times(parity):
    run = parity("bench", "onnx/simple/test_gradient_of_add", "--backend", "cpu")
    assert run.status == 1
    assert "cpu cannot run it" in run.stdout
