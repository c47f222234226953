"""The `onnxruntime` backend."""

import re
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from external_support import external_data_case, needs_onnxruntime
from support import f32, i64, model_from, write_case

pytestmark = needs_onnxruntime

# These depend on the machine: on its locales, and on how its CPU rounds float16.
VARIES = re.compile(r"test_strnorm|test_attention_4d_\w*fp16")


def test_the_bundled_suites_give_the_known_results(parity):
    results = parity("run", "--backend", "onnxruntime").results
    standing = {r["case"]: r["standing"] for r in results if not VARIES.search(r["case"])}
    assert {case: s for case, s in standing.items() if "unexpected" in s} == {}
    assert sum(result["verdict"] == "pass" for result in results) > 1700


def test_it_can_be_the_reference(parity):
    # It and the spec disagree on the second case.
    cases = ["models/conv2d", "models/max_pool_same_dilated"]
    run = parity("run", *cases, "--backend", "cpu", "--reference", "onnxruntime")
    assert [result["parity"] for result in run.results] == ["agree", "differ"]


@pytest.mark.parametrize(("level", "verdict"), [("none", "unsupported"), ("basic", "pass")])
def test_the_optimization_level_takes_effect(parity, tmp_path, level, verdict):
    # It has no Acosh for float64, but an optimiser finds that this one is never run.
    model = """g (double[1] x) => (double[1] y) <bool no = {0}> {
      y = If (no) <then_branch = a () => (double[1] p) { p = Acosh (x) },
                   else_branch = b () => (double[1] q) { q = Neg (x) }>
    }"""
    case = write_case(tmp_path / "case", model, [np.float64([2])], [np.float64([-2])])
    options = [f"--backend-option=ort.{text}" for text in (f"optimization={level}", "provider=cpu")]
    assert (
        parity("run", case, "--backend", "ort=onnxruntime", *options).result["verdict"] == verdict
    )


def test_external_data_is_loaded(parity, tmp_path):
    case = external_data_case(tmp_path)
    assert parity("run", case, "--backend", "onnxruntime").result["verdict"] == "pass"


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("provider=Abacus", 'no provider "Abacus", only '),
        ("optimization=3", "none, basic, extended or all"),
        ("provider_options=x", "is not KEY=VALUE"),
        ("library=nowhere.so", "nowhere.so: cannot open"),
        ("library=.", "there is no libonnxruntime.so in"),
        ("speed=9", 'no option "speed"'),
    ],
)
def test_a_bad_option_exits_2(parity, option, cause):
    run = parity("run", "--backend", "onnxruntime", "--backend-option", f"onnxruntime.{option}")
    assert run.status == 2
    assert cause in run.stderr


def test_two_libraries_run_side_by_side(parity, tmp_path):
    # The package that gives the headers has an older library.
    prefix = Path(sys.prefix)
    # The two number these types differently.
    model = model_from("g (int2[2] x) => (uint2[2] y) { y = Cast <to = 25> (x) }", opset=25)
    arrays = [[np.array([1, 0], kind)] for kind in (ml_dtypes.int2, ml_dtypes.uint2)]
    two_bits = write_case(tmp_path / "case", model, *arrays)
    options = ["--backend", "old=onnxruntime", "--backend-option", f"old.library={prefix}"]
    run = parity("run", "models/strings", two_bits, "--backend", "onnxruntime", *options)
    assert {result["verdict"] for result in run.results} == {"pass"}
    drivers = [backend["driver"] for backend in run.report["backends"]]
    assert drivers == ["ONNX Runtime 1.32.0", "ONNX Runtime 1.24.2"]


@pytest.mark.parametrize(
    ("node", "start"),
    [
        ("Reshape (x, shape)", "input_shape_size == requested_shape_size was false"),
        ("Gather (x, shape)", "indices element out of data bounds"),
    ],
)
def test_an_error_gives_its_cause_and_no_build_path(parity, tmp_path, node, start):
    model = f"g (float[2] x, int64[1] shape) => (float[n] y) {{ y = {node} }}"
    write_case(tmp_path / "case", model, [f32(1, 2), i64(5)], [f32(1)])
    message = parity("run", "case", "--backend", "onnxruntime").result["message"]
    assert f"Status Message: {start}" in message
    assert "onnxruntime" not in message
