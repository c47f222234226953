"""`import onnx_parity`, on the built program."""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnx_parity
import pytest
from compare_support import WEIGHTS, X, block, named, on_onnxruntime
from onnx_parity import CannotRun, ParityError, assert_parity
from support import PROGRAM, ROOT, SUB, f32, i64, model_from

FAULTY = "python:faulty_backend"
A, B, Y = f32(5, 7), f32(1, 2), f32(4, 5)


@pytest.fixture(autouse=True)
def in_own_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("ONNX_PARITY_PROGRAM", str(PROGRAM))
    monkeypatch.setenv("FAULT", "Relu(a)")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))


def test_a_run_gives_the_results_of_its_report():
    report = onnx_parity.run("onnx/node", filter="*/test_abs", backends=["cpu", "x=onnxruntime"])
    assert report and report.page.is_file()
    assert [(it.case, it.backend, it.verdict) for it in report.results] == [
        ("onnx/node/test_abs", "cpu", "pass"),
        ("onnx/node/test_abs", "x", "pass"),
    ]
    assert "2 of 2 results as expected" in str(report)


def test_a_failed_run_is_false():
    report = onnx_parity.run("onnx/node/test_relu", backends=FAULTY)
    assert not report and not report.results[0]
    assert report.failures[0].failure.startswith(f"FAIL  onnx/node/test_relu  {FAULTY}  value")
    with pytest.raises(ParityError, match="0 of 1 result as expected"):
        report.check()


@pytest.mark.parametrize(
    "inputs, expected",
    [
        ({"a": A, "b": B}, {"y": Y}),
        ((A, B), Y),
        ([A, B], [Y]),
        ({"b": [1, 2], "a": [5.0, 7.0]}, {"y": [4, 5]}),
        ((f32(7, 0, 5)[::-2], B), Y),
        ({"a": "a.npy", "b": B}, {"y": Path("y.npy")}),
        ("inputs.npz", Path("y.npz")),
    ],
)
def test_data_comes_in_any_form_and_is_compared(inputs, expected):
    np.save("a.npy", A), np.save("y.npy", Y), np.savez("inputs.npz", a=A, b=B)
    np.savez("y.npz", y=Y)
    assert_parity(model_from(SUB), inputs, expected)
    with pytest.raises(ParityError, match=r"got 6, want 4|got 9, want 5"):
        assert_parity(model_from(SUB.replace("Sub", "Add")), inputs, expected)


def test_a_model_comes_in_any_form_and_a_pass_leaves_no_files(tmp_path):
    model = model_from(SUB)
    onnx.save(model, "-sub.onnx")
    for form in (model.SerializeToString(), "-sub.onnx", tmp_path / "-sub.onnx"):
        assert_parity(form, (A, B), Y, backends="cpu")
    assert list((tmp_path / "tmp").iterdir()) == []


@pytest.mark.parametrize("first, second", [("input_1", "input_0"), ("x=1", "a b")])
def test_positions_do_not_depend_on_names(first, second):
    model = model_from(SUB)
    model.graph.input[0].name, model.graph.input[1].name = first, second
    model.graph.node[0].input[:] = first, second
    assert_parity(model, (A, B), Y)


@pytest.mark.parametrize(
    "kind, right, wrong",
    [
        ("bfloat16[2]", A.astype(ml_dtypes.bfloat16), B.astype(ml_dtypes.bfloat16)),
        ("string[2]", ["a", "é"], ["a", "e"]),
        ("int64", 2**60 + 1, 2**60),
        ("seq(int64[n])", [i64(1), i64(2, 3)], [i64(1), i64(2, 4)]),
        ("optional(float[2])", A, B),
    ],
)
def test_values_of_every_kind_arrive_whole(kind, right, wrong):
    model = model_from(f"g ({kind} x) => ({kind} y) {{ y = Identity(x) }}")
    assert_parity(model, {"x": right}, {"y": right}, backends="cpu")
    with pytest.raises(ParityError, match="FAIL"):
        assert_parity(model, {"x": right}, {"y": wrong}, backends="cpu")


def test_a_failed_assertion_names_the_node_and_the_report():
    expected = on_onnxruntime(block()).astype(np.float32)
    with pytest.raises(AssertionError) as failure:
        assert_parity(block(), X, expected, backends=["onnxruntime", f"mine={FAULTY}"])
    text = str(failure.value)
    assert text.startswith("FAIL  memory/model.onnx  mine  value")
    assert "at node ACTIVE (Relu)" in text
    assert Path(re.search(r"^Report: (.*)", text, re.M)[1]).is_file()


def test_a_node_that_is_wrong_only_beside_another_is_named_too(monkeypatch):
    monkeypatch.setenv("FAULT", "fusion")
    model = named("g (float[2] a, float[2] b) => (float[2] y) { p = Mul(a, b) y = Add(p, b) }")
    options = {"backend_option": {"onnxruntime.threads": 1}, "precision": {"onnxruntime": "f32"}}
    with pytest.raises(ParityError, match=r"node Y \(Add\) is wrong on its own inputs"):
        assert_parity(model, (A, B), backends=["onnxruntime", f"mine={FAULTY}"], **options)


def test_a_node_that_only_triage_finds_is_named_too(monkeypatch):
    monkeypatch.setenv("FAULT", "Sin(a)")
    model = named("g (float[2] a, float[2] b) => (float[2] y) { p = Sin(a) y = Add(p, b) }")
    with pytest.raises(ParityError, match=r"node P \(Sin\)") as failure:
        assert_parity(model, (A, B), backends=FAULTY)
    assert Path(re.search(r"minimal case: (.*)", str(failure.value))[1], "model.onnx").is_file()


def test_an_assertion_that_compares_nothing_fails():
    with pytest.raises(ParityError, match="runs the same code"):
        assert_parity(model_from(SUB), (A, B), backends="autodiff-cpu")


def test_an_output_that_has_an_inputs_name_is_still_compared():
    model = model_from("g (float[2] a) => (float[2] a, float[2] y) { y = Neg(a) }")
    assert_parity(model, A, (A, -A), backends="cpu")
    with pytest.raises(ParityError):
        assert_parity(model, A, (B, -B), backends="cpu")


@pytest.mark.parametrize(
    "arguments, error, words",
    [
        ({"inputs": {"aa": A}}, ValueError, "no input 'aa'. Did you mean 'a'"),
        ({"expected": {"a": A}}, ValueError, "no output 'a'. It has: 'y'"),
        ({"expected": {}}, ValueError, "expected is empty"),
        ({"expected": "tmp"}, ValueError, "known_failures"),
        ({"inputs": (A, A, A)}, ValueError, "3 inputs are given, and the model has 2"),
        ({"inputs": (A.astype(np.float64), B)}, CannotRun, "float64"),
        ({"backends": []}, ValueError, "backends is empty"),
        ({"backends": "vulcan"}, CannotRun, 'Did you mean "vulkan"'),
        ({"strict_dtype": True}, CannotRun, 'Did you mean "--strict-dtypes"'),
    ],
)
def test_a_bad_call_is_refused_with_its_cause(arguments, error, words):
    with pytest.raises(error, match=words):
        assert_parity(model_from(SUB), **arguments)


def test_an_old_report_is_not_taken_for_a_run_that_failed():
    assert onnx_parity.run("models/relu", backends="cpu", out="out")
    with pytest.raises(CannotRun):
        onnx_parity.run("models/rleu", backends="cpu", out="out")


def test_triage_compare_and_hunt_name_what_they_find():
    (result,) = onnx_parity.triage(block(), {"x": X}, backend=FAULTY).results
    assert (result.verdict, result.node) == ("mismatch", ("ACTIVE", "Relu"))

    scaled = block(wv=WEIGHTS["wv"] * 1.05)
    assert onnx_parity.compare(block(), scaled, X).results[0].node.name == "V"
    assert onnx_parity.compare(block(), scaled, X, min_sqnr=10)
    assert not onnx_parity.compare(block(), scaled, X, min_sqnr=[10, {"v": 40}])

    hunt = onnx_parity.hunt(FAULTY, seed=1, count=12, filter="*relu*")
    assert not hunt and "Relu" in {it.node.op for it in hunt.failures if it.node}


def test_a_notebook_shows_a_table_in_which_names_stay_text():
    model = named("g (float[2] x) => (float[2] y) { y = Relu(x) }")
    model.graph.node[0].name = "<script>$x$\x1b</script>"
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(onnx_parity.triage(model, f32(-1, 1), backend=FAULTY)._repr_html_())
    assert set(tags) == {"div", "table", "tr", "th", "td", "pre"}
    assert {"mismatch", r"<script>$x$\x1b</script> (Relu)"} <= set(texts)


def test_importing_it_loads_no_native_library():
    code = "import sys, onnx_parity; sys.exit(bool({'numpy', 'onnx'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-B", "-c", code], cwd=ROOT / "python").returncode == 0


def identity(kind):
    return model_from(f"g ({kind} x) => ({kind} y) {{ y = Identity(x) }}", 21)


@pytest.mark.parametrize(
    "kind, x, expected",
    [
        ("uint8[1]", [144], [np.int64(400)]),
        ("uint8[1, 1]", [[144]], [i64(400)]),
        ("float16[1]", [np.inf], [90000.0]),
        ("int4[1]", [1], [17]),
        ("int4[1]", [1], [1.9]),
        ("bool", True, 7),
        ("float[1]", [np.nan], [None]),
    ],
)
def test_a_python_number_never_becomes_another(kind, x, expected):
    with pytest.raises(ValueError, match=r"'y': .* is not a value of"):
        assert_parity(identity(kind), {"x": x}, {"y": expected}, backends="cpu")


@pytest.mark.parametrize(
    "kind, given, same",
    [
        ("uint64[2]", [2**63 + 1, 1], np.uint64([2**63 + 1, 1])),
        ("float[2]", A.astype(">f4"), A),
        ("string[1]", np.array([b"a"]), ["a"]),
        ("bfloat16[1]", [0.1], np.float32([0.1]).astype(ml_dtypes.bfloat16)),
    ],
)
def test_an_ordinary_value_in_another_form_is_the_same(kind, given, same):
    assert_parity(identity(kind), {"x": given}, {"y": same}, backends="cpu")


def test_files_of_inputs_and_outputs_are_paired_by_position():
    for n in (1, 2):
        np.savez(f"in{n}.npz", a=n * A, b=n * B), np.savez(f"out{n}.npz", y=n * Y)
    model, inputs = model_from(SUB), ["in1.npz", "in2.npz"]
    assert_parity(model, inputs, ["out1.npz", "out2.npz"])
    with pytest.raises(ParityError, match="FAIL"):
        assert_parity(model, inputs, ["out1.npz", "out1.npz"])
    with pytest.raises(ValueError, match="one file for each"):
        assert_parity(model, inputs, "out1.npz")
    with pytest.raises(ValueError, match="none of the model's outputs"):
        assert_parity(model, expected="in1.npz")


def test_calls_that_share_a_folder_each_get_their_own_verdict():
    def passes(is_right):
        expected = Y if is_right else -Y
        options = {"backends": "cpu", "out": "shared"}
        return onnx_parity.run(model_from(SUB), inputs=(A, B), expected=expected, **options).ok

    asked = [True, False] * 6
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(passes, asked)) == asked
