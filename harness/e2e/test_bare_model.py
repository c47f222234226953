"""A model with no test data, held against the reference."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import model_from

# It fails on an index that is out of range, and says which.
PICK = "g (int64[rows, n] i) => (float[rows, n] y) <float[3] t = {1, 2, 3}> { y = Gather(t, i) }"


@pytest.fixture
def run(parity, tmp_path):
    def run_model(text, *more):
        onnx.save(model_from(text), tmp_path / "m.onnx")
        return parity("run", "m.onnx", "--backend", "cpu", "--backend", "vulkan", *more)

    return run_model


def test_the_reference_stands_in_for_expected_outputs(run):
    results = run("g (float[n, 3] x) => (float[n, 3] y) { y = Tanh(x) }").by("backend")
    assert results["cpu"]["case"].endswith("/m.onnx")
    assert (results["cpu"]["verdict"], results["vulkan"]["verdict"]) == ("unverified", "pass")


def test_default_ids_fit_their_table_and_masks_are_never_empty(run):
    model = """g (int64[b, n] ids, int64[b, n] mask) => (float[b, n] y) <float[3] t = {1, 2, 3}> {
        rows = Gather(t, ids)
        weights = Cast<to = 1>(mask)
        total = ReduceSum(weights)
        y = Div(rows, total)
    }"""
    for n in (1, 50):
        assert run(model, "--dim", f"n={n}").by("backend")["vulkan"]["parity"] == "agree"
    assert run(model).by("backend")["vulkan"]["verdict"] == "pass"


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ("z = Sub(x, x)\n y = Div(x, z)", "not finite"),
        ("k = Constant<value_float = 5e6>()\n s = Add(x, k)\n y = Tanh(s)", "same for two seeds"),
    ],
)
def test_saturated_outputs_verify_nothing(run, nodes, reason):
    finished = run(f"g (float[4] x) => (float[4] y) {{ {nodes} }}")
    assert finished.status == 1
    assert finished.by("backend")["vulkan"]["verdict"] == "unverified"
    assert reason in finished.by("backend")["vulkan"]["message"]


def test_a_model_that_the_reference_cannot_run_is_unverified(parity, tmp_path):
    model = "g (double[2] x) => (int64[2] y) { y = BitCast<to = 7>(x) }"
    onnx.save(model_from(model, opset=26), tmp_path / "m.onnx")
    result = parity("run", "m.onnx", "--backend", "cpu", "--reference", "vulkan").result
    assert (result["verdict"], result["parity"]) == ("unverified", None)
    assert "the reference cannot run" in result["message"]


def test_a_range_and_a_dimension_are_used(run):
    assert "index 7 " in run(PICK, "--input", "i=7..7").results[0]["message"]
    reshape = "g (float[n] x) => (float[5] y) <int64[1] s = {5}> { y = Reshape(x, s) }"
    assert run(reshape, "--dim", "n=5").status == 0
    assert run(reshape, "--dim", "n=6").status == 1


@pytest.mark.parametrize("form", ["c", "fortran", "big-endian", "pb"])
def test_every_form_of_file_gives_the_same_input(run, tmp_path, form):
    indices = np.array([[0, 1, 40], [50, 2, 0]])
    name = "i.pb" if form == "pb" else "i.npy"
    if form == "pb":
        onnx.save_tensor(numpy_helper.from_array(indices), tmp_path / name)
    else:
        forms = {"fortran": np.asfortranarray(indices), "big-endian": indices.astype(">i8")}
        np.save(tmp_path / name, forms.get(form, indices))
    assert "index 40 " in run(PICK, "--input", f"i={name}").results[0]["message"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--dim", "batch=2"], "rows"),
        (["--dim", "n=two"], "two"),
        (["--dim", "n=-1"], "-1"),
        (["--input", "j=0..1"], "j"),
        (["--input", "i=0.5..1"], "0.5"),
        (["--input", "i=2..1"], "2..1"),
        (["--input", "i=absent.npy"], "absent.npy"),
        (["--input", "i=floats.npy"], "float64"),
        (["--input", "i"], "NAME="),
    ],
)
def test_a_wrong_choice_exits_2(run, tmp_path, arguments, named):
    np.save(tmp_path / "floats.npy", np.zeros((1, 1)))
    refused = run(PICK, *arguments)
    assert refused.status == 2
    assert named in refused.stderr


def test_the_reference_under_another_name_verifies_nothing(run):
    finished = run("g (float[3] x) => (float[3] y) { y = Tanh(x) }", "--backend", "twin=cpu")
    assert finished.by("backend")["twin"]["verdict"] == "unverified"
