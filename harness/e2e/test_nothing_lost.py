"""Results that were wrong or lost for reasons outside the model: files, streams and memory."""

import json
import resource
import struct
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnx_parity
import pytest
from external_support import cached, three_cases
from onnx import numpy_helper
from support import PROGRAM, environment, f32, model_from, text_case

ECHO = Path(__file__).with_name("echo_adapter.py")


@pytest.fixture(autouse=True)
def in_own_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("ONNX_PARITY_PROGRAM", str(PROGRAM))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("kept, lack", [(1, "the 3 cases"), (5, "the 6 results")])
def test_merge_refuses_a_report_that_has_lost_results(parity, tmp_path, kept, lack):
    report = parity("run", three_cases(tmp_path), "--backend=cpu", "--backend=autodiff-cpu").report
    del report["results"][kept:]
    (tmp_path / "cut.json").write_text(json.dumps(report))
    run = parity("merge", "cut.json")
    assert run.status == 2
    assert f"cut.json does not hold {lack} of its run" in run.stderr


@pytest.mark.parametrize("stream", [">/dev/full", ">&-"])
@pytest.mark.parametrize("command", ["list", "changes out1 out1", "backends"])
def test_output_that_cannot_be_written_is_no_success(parity, command, stream):
    parity("run", "models/add_int", "--backend=cpu")
    line = f'"$0" {command} {stream}'
    done = subprocess.run(["sh", "-c", line, PROGRAM], env=environment(), capture_output=True)
    assert done.returncode == 2
    assert b"cannot write all of standard output" in done.stderr


@pytest.mark.parametrize(
    "x, y, words", [(f32(-1, -2), f32(np.nan, np.nan), "not finite"), (f32(), f32(), "empty")]
)
def test_outputs_that_hold_no_number_are_no_pass(x, y, words):
    model = model_from("g (float[n] x) => (float[n] y) { y = Sqrt(x) }")
    with pytest.raises(onnx_parity.ParityError, match=words):
        onnx_parity.assert_parity(model, x, y, backends="cpu", out="out")


@pytest.mark.skipif(cached("CMAKE_BUILD_TYPE") == "Sanitize", reason="it reserves far more")
def test_a_lack_of_memory_is_called_that(tmp_path):
    model = model_from("g (float[1, 8192] x) => (float[1, 8192] y) { y = MatMul(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(np.ones((8192, 8192), "f"), "w"))
    onnx.save(model, "m.onnx")

    def short_of_memory(*words):
        return subprocess.run(
            [PROGRAM, *words, "--out=out"],
            env=environment(),
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (500 << 20, 500 << 20)),
        )

    assert "out of memory: allow it more" in short_of_memory("compare", "m.onnx", "m.onnx").stderr
    short_of_memory("run", "m.onnx", "--backend=cpu")
    (result,) = json.loads((tmp_path / "out/report.json").read_text())["results"]
    assert (result["verdict"], result["failure"]["why"]) == ("error", ["out of memory"])


@pytest.mark.parametrize("name", ["my-packages", "site-packages"])
def test_python_hands_on_every_folder_of_pythonpath(tmp_path, monkeypatch, name):
    (tmp_path / name).mkdir()
    (tmp_path / name / "kept_backend.py").write_text("from reference_backend import *")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / name))
    monkeypatch.syspath_prepend(tmp_path / name)
    assert onnx_parity.run("models/add_int", backends="python:kept_backend", out="out")


@pytest.mark.parametrize(
    "kind, name, data, values",
    [
        ("float8e4m3fnuz", "F8_E4M3FNUZ", b"\x40\xc8", [1, -2]),
        ("float8e5m2fnuz", "F8_E5M2FNUZ", b"\x40\xc4", [1, -2]),
        ("float4e2m1", "F4", b"\xc2", [1, -2]),
    ],
)
def test_safetensors_hold_every_narrow_float(parity, tmp_path, kind, name, data, values):
    onnx.save(
        model_from(f"g ({kind}[2] x) => (float[2] y) {{ y = Cast<to = 1>(x) }}", 23), "m.onnx"
    )
    header = {
        "y": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]},
        "x": {"dtype": name, "shape": [2], "data_offsets": [8, 8 + len(data)]},
    }
    text = json.dumps(header).encode()
    content = struct.pack("<Q", len(text)) + text + f32(*values).tobytes() + data
    (tmp_path / "d.safetensors").write_bytes(content)
    run = parity("run", "m.onnx", "--input=d.safetensors", "--backend=cpu", "--no-variations")
    assert (run.status, run.result["verdict"]) == (0, "pass")


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e5m2])
def test_an_array_that_numpy_saved_without_its_type_gets_a_cure(parity, dtype):
    onnx.save(model_from("g (bfloat16[2] x) => (bfloat16[2] y) { y = Neg(x) }"), "m.onnx")
    np.save("x.npy", np.ones(2, dtype))
    run = parity("run", "m.onnx", "--input=x=x.npy", "--backend=cpu")
    assert run.status != 0
    assert "save them as .safetensors" in run.stdout + run.stderr


@pytest.mark.parametrize(
    "node, words",
    [
        ("t = ConvInteger(x, w, three)", "must hold one value here, not shape [3]"),
        ("t = ConvInteger(x, w, zero, three)", "of shape [3] does not fit 1 filters"),
        ("t = DequantizeLinear(x, scale, three)", "has shape [3], and its scale []"),
    ],
)
def test_a_zero_point_of_the_wrong_shape_is_the_models_fault(parity, node, words):
    text = f"""g (uint8[1, 1, 2, 2] x) => (float[1, 1, 2, 2] y)
      <uint8[1, 1, 1, 1] w = {{1}}, uint8[3] three = {{1, 2, 3}},
       uint8 zero = {{0}}, float scale = {{1}}>
      {{ {node} y = Cast<to = 1>(t) }}"""
    onnx.save(model_from(text), "m.onnx")
    result = parity("run", "m.onnx", "--backend=cpu").result
    assert result["verdict"] == "invalid"
    assert words in result["message"]
    assert "seeded" not in result["message"]


@pytest.mark.parametrize("wrong", ["1", "request['id'] + 1", "str(request['id'])"])
def test_a_reply_to_another_request_is_named_at_once(parity, tmp_path, wrong):
    adapter = f'exec:{sys.executable} {ECHO} "if is_middle: reply.update(reply_to={wrong})"'
    run = parity("run", three_cases(tmp_path), "--backend", f"e={adapter}", "--timeout=5")
    assert [result["verdict"] for result in run.results] == ["pass", "error", "pass"]
    assert "which must be the request's own id" in run.results[1]["message"]


def test_the_bundled_cases_show_two_faults_that_onnx_once_had(parity):
    cases = ["models/tensor_scatter_wraps_sequence_only", "models/cast_to_power_of_two_rounds_up"]
    faults = {
        "TensorScatter": "np.concatenate([y[3:], y[1:3], x[0][3:]])",
        "Cast": "np.where(x[0].view('u4') & 0x4FFFFF, y, 4) if y.itemsize == 1 else y",
    }
    backend = f"python:{ECHO.with_name('subtle_backend.py')}"
    run = parity("run", *cases, "--backend", backend, env={"SUBTLE": json.dumps(faults)})
    assert [result["verdict"] for result in run.results] == ["mismatch", "mismatch"]


def test_a_case_may_give_whole_numbers_a_point_and_end_its_lines_with_returns(parity, tmp_path):
    case, data = text_case(tmp_path)
    model = case / "model.onnxtxt"
    model.write_bytes(model.read_bytes().replace(b"\n", b"\r").replace(b"float", b"int64"))
    text = data.read_text().replace("float32", "int64")
    data.write_text(json.dumps(json.loads(text, parse_int=float)))
    assert parity("run", case, "--backend=cpu").result["verdict"] == "pass"
