"""Models as caches and converters leave them, and files that break ONNX's rules."""

import os

import numpy as np
import onnx
import pytest
from external_support import needs_onnxruntime
from onnx import TensorProto, numpy_helper
from support import f32, i64, model_from, write_case

BACKENDS = ["--backend", "vulkan", "--backend", "onnxruntime"]
EVALUATOR = ["--backend", "python:reference_backend"]


def save_with_external_weights(path):
    model = model_from("g (float[2, 3] x) => (float[2, 3] y) { y = Mul (x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(f32(1, 2, 3), "w"))
    path.parent.mkdir(parents=True)
    onnx.save(model, path, save_as_external_data=True, location="weights", size_threshold=0)


def replace_by_link(file, target):
    target.parent.mkdir(exist_ok=True)
    file.rename(target)
    file.symlink_to(target)


@needs_onnxruntime
@pytest.mark.parametrize("linked", [["model.onnx", "weights"], ["weights"], ["model.onnx"]])
def test_a_model_runs_from_a_cache_of_links_under_its_own_name(parity, tmp_path, linked):
    folder = tmp_path / "snapshots/abc/net"
    save_with_external_weights(folder / "model.onnx")
    for number, name in enumerate(linked):
        replace_by_link(folder / name, tmp_path / "blobs" / str(number))
    run = parity("run", folder / "model.onnx", *BACKENDS, *EVALUATOR)
    assert {(r["case"], r["verdict"]) for r in run.results} == {("net/model.onnx", "pass")}


@needs_onnxruntime
def test_a_link_to_a_model_finds_the_data_beside_its_target(parity, tmp_path):
    save_with_external_weights(tmp_path / "v2/net.onnx")
    (tmp_path / "latest.onnx").symlink_to("v2/net.onnx")
    run = parity("run", "latest.onnx", *BACKENDS)
    assert {r["verdict"] for r in run.results} == {"pass"}
    assert run.results[0]["case"].endswith("/latest.onnx")


@needs_onnxruntime
def test_a_forgotten_domain_is_imported_with_a_warning(parity, tmp_path):
    model = "g (float[2] x) => (float[2] y) { y = ai.onnx.ml.Binarizer <threshold = 1.5> (x) }"
    write_case(tmp_path / "case", model, [f32(1, 2)], [f32(0, 1)])
    for result in parity("run", "case", *BACKENDS).results:
        assert result["verdict"] == "pass"
        assert 'does not import domain "ai.onnx.ml"' in result["warnings"][0]


@needs_onnxruntime
@pytest.mark.parametrize("reference", ["cpu", "onnxruntime"])
@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ("Add (a, b)", "inputs 0 and 1 are float32 and int64, and must have one type"),
        ("Concat <axis = 0> (a, a, b)", "inputs 0 and 2 are float32 and int64"),
        ("Sqrt (b)", "input 0 is int64, which Sqrt does not take in version 13"),
        ("Gather (a, a)", "input 1 is float32, which Gather does not take"),
    ],
)
def test_a_broken_type_constraint_is_the_models_fault(parity, tmp_path, node, cause, reference):
    model = f"g (float[2] a, int64[2] b) => (float[2] y) {{ y = {node} }}"
    write_case(tmp_path / "case", model, [f32(1, 0), i64(1, 4)], [f32(1, 2)])
    for result in parity("run", "case", "--reference", reference, *BACKENDS).results:
        assert result["verdict"] == "invalid"
        assert cause in result["message"]


@pytest.mark.parametrize(
    ("kind", "field", "value", "verdict"),
    [
        ("INT8", "int32_data", 128, "invalid"),
        ("INT8", "int32_data", -128, "pass"),
        ("UINT8", "int32_data", -1, "invalid"),
        ("UINT16", "int32_data", 65536, "invalid"),
        ("FLOAT16", "int32_data", 65536, "invalid"),
        ("FLOAT16", "int32_data", 0xBC00, "pass"),
        ("INT4", "int32_data", 256, "invalid"),
        ("UINT32", "uint64_data", 2**32, "invalid"),
    ],
)
def test_a_stored_value_must_fit_its_type(parity, tmp_path, kind, field, value, verdict):
    model = model_from("g () => (float[1] y) { y = Cast <to = 1> (w) }", opset=21)
    weight = model.graph.initializer.add(name="w", data_type=getattr(TensorProto, kind), dims=[1])
    getattr(weight, field).append(value)
    want = numpy_helper.to_array(weight).astype(np.float32) if verdict == "pass" else f32(0)
    write_case(tmp_path / "case", model, [], [want])
    result = parity("run", "case", "--backend", "cpu").result
    assert result["verdict"] == verdict
    assert (f"value 0 is {value}, which" in result["message"]) == (verdict == "invalid")


def test_a_name_that_is_not_utf8_reaches_a_python_backend(parity, tmp_path):
    name = os.fsdecode(b"l\xe9.onnx")
    model = model_from("g (float[2] x) => (float[2] y) { y = Neg(x) }")
    (tmp_path / name).write_bytes(model.SerializeToString())
    assert parity("run", name, *EVALUATOR).result["verdict"] == "pass"
