"""ONNX Runtime's providers, tried on WebGPU with a software device."""

import csv
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from external_support import needs_onnxruntime
from support import environment, f32, model_from, write_case

pytestmark = needs_onnxruntime

WEBGPU = "onnxruntime-webgpu"
# The provider has no Selu.
MIXED = "g (float[2] x) => (float[2] y) { a = Neg (x)  y = Selu <alpha = 1.0, gamma = 1.0> (a) }"


def bare(folder, text, opset=18):
    (folder / "m.onnx").write_bytes(model_from(text, opset).SerializeToString())
    return "m.onnx"


def test_the_node_cases_run_and_show_its_known_bugs(parity):
    results = parity("run", "onnx/node", "--backend", WEBGPU).by("case")
    places = Counter(r["placement"] for r in results.values() if r["verdict"] == "pass")
    assert places["device"] > 600
    assert places["assisted"] > 200
    assert places["host"] > 700
    assert not [case for case, r in results.items() if r["verdict"] in ("crash", "timeout")]
    assert results["onnx/node/test_averagepool_1d_dilations_same_lower"]["cause"] == "shape"
    assert results["onnx/node/test_reduce_max_empty_set"]["verdict"] == "error"
    assert results["onnx/node/test_quantizelinear"]["verdict"] == "unsupported"


def test_an_op_that_fell_back_is_not_the_providers_pass(parity, tmp_path):
    write_case(tmp_path / "case", MIXED, [f32(-1, -2)], [f32(1, 2)])
    run = parity("run", "case", "--backend", WEBGPU)
    assert (run.status, run.result["placement"]) == (0, "assisted")
    places = run.result["node_places"]
    assert [[node["op"] for node in places[side]] for side in ("device", "cpu")] == [
        ["Neg"],
        ["Selu"],
    ]
    assert "1 of 2 nodes ran on the CPU: Selu" in run.stdout
    with (run.out / "matrix.csv").open() as file:
        states = {row["op"]: row["state"] for row in csv.DictReader(file)}
    assert (states["Neg"], states["Selu"]) == ("pass", "host")


def test_the_scoreboard_counts_fall_backs_apart(parity, tmp_path):
    write_case(tmp_path / "case", MIXED, [f32(-1, -2)], [f32(1, 2)])
    cases = ["case", "onnx/node/test_selu", "onnx/node/test_add", "onnx/node/test_neg"]
    assert parity("scoreboard", *cases, "--backend", WEBGPU, "--out", "board").status == 0
    overview = (tmp_path / "board/README.md").read_text()
    assert f"| {WEBGPU} | 2 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 1 | 1 |" in overview


def test_a_bare_model_that_wholly_fell_back_is_unverified(parity, tmp_path):
    model = bare(tmp_path, "g (float[8] x) => (float[8] y) { y = Selu (x) }")
    run = parity("run", model, "--backend", WEBGPU)
    assert (run.status, run.result["doubt"]) == (1, "fell-back")


@pytest.mark.parametrize(
    ("backend", "words"),
    [(WEBGPU, "fails alone"), ("b=python:onnxruntime.backend", "as this backend does")],
)
def test_a_kernel_that_it_falls_back_on_is_no_witness_for_itself(parity, tmp_path, backend, words):
    # ONNX Runtime's transform is inexact at this length, and the provider has none.
    # ONNX's evaluator takes no signal of rank 2, so there is no other witness.
    text = """g (float[8, 400] x) => (float[8, 1, 400, 2] y) <int64 size = {400}> {
      signal = Neg (x)  y = STFT <onesided = 0> (signal, size, , size)
    }"""
    result = parity("run", bare(tmp_path, text), "--backend", backend).result
    assert (result["verdict"], result["node"]["op"]) == ("mismatch", "STFT")
    assert words in result["message"]


def test_shape_arithmetic_may_fall_back(parity, tmp_path):
    text = """g (float[n, 2, 3] x) => (float[n, 6] y) <int64[1] rest = {-1}> {
      rows = Shape <end = 1> (x)  shape = Concat <axis = 0> (rows, rest)
      flat = Reshape (x, shape)  y = Exp (flat)
    }"""
    result = parity("run", bare(tmp_path, text), "--backend", WEBGPU).result
    assert result["verdict"] == "pass"
    assert "Exp" in [node["op"] for node in result["node_places"]["device"]]


@pytest.mark.parametrize(
    ("graph", "too_narrow", "explanation"),
    [
        (
            "(float16[8, 4096] x, float16[4096, 8] w) => (float16[8, 8] y) { y = MatMul (x, w) }",
            "wgsl",
            "it accumulates its sums in float16",
        ),
        (
            "(float[16, 64] x) => (float[16, 64] y) { y = Atan (x) }",
            "f16-sums",
            "its elementary functions are coarse",
        ),
    ],
)
def test_each_part_of_its_claim_is_needed(parity, tmp_path, graph, too_narrow, explanation):
    model = bare(tmp_path, f"g {graph}")
    own = parity("run", model, "--backend", WEBGPU)
    assert own.result["verdict"] == "pass"
    assert own.report["backends"][0]["precision"] == "f16-sums+wgsl"
    assert "WGSL" in own.report["backends"][0]["precision_reason"]
    result = parity("run", model, "--backend", WEBGPU, "--precision", too_narrow).result
    assert result["verdict"] == "mismatch"
    assert explanation in result["message"]
    assert "--precision f16-sums+wgsl" in result["message"]


@pytest.mark.parametrize("kind", ["float", "float16"])
def test_its_functions_are_within_its_claim(parity, tmp_path, kind):
    ops = "Erf Tanh Sigmoid Exp Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Gelu Elu Mish Softmax"
    for op in ops.split():
        model = model_from(f"g ({kind}[16, 64] x) => ({kind}[16, 64] y) {{ y = {op} (x) }}", 20)
        (tmp_path / f"{op}.onnx").write_bytes(model.SerializeToString())
    results = parity("run", *tmp_path.glob("*.onnx"), "--backend", WEBGPU).results
    assert {r["case"]: r["message"] for r in results if r["verdict"] != "pass"} == {}


@pytest.mark.parametrize("backend", ["onnxruntime", WEBGPU])
def test_require_gpu_refuses_the_cpu_and_software(parity, backend):
    run = parity("run", "models/relu", "--backend", backend, "--require-gpu")
    assert run.status == 2
    assert backend in run.stderr


def test_a_software_device_is_marked(parity):
    (backend,) = parity("run", "models/relu", "--backend", WEBGPU).report["backends"]
    assert backend["emulates_gpu"]


@pytest.mark.parametrize(
    "flags",
    [
        ["--backend", WEBGPU],
        ["--backend", "onnxruntime", "--backend-option", "onnxruntime.provider=WebGpu"],
    ],
)
def test_the_cpu_providers_known_failures_excuse_no_other(parity, flags):
    case = "models/split_to_sequence_keeps_axis"
    assert parity("run", case, "--backend", "onnxruntime").result["standing"] == "known-failure"
    assert parity("run", case, *flags).result["standing"] == "unexpected"


def test_a_repro_script_keeps_the_provider_and_its_options(parity, tmp_path):
    (tmp_path / "patterns").mkdir()
    (tmp_path / "patterns/reduce.onnxtxt").write_text(
        '<ir_version: 9, opset_import: ["": 18]>\n'
        "noop (float[2, 3] x) => (float[2, 3] y) { y = ReduceL1 <noop_with_empty_axes = 1> (x) }"
    )
    options = [
        f"--backend-option={WEBGPU}.provider_options=preferredLayout=NCHW,forceCpuNodeNames=a,b"
    ]
    run = parity("hunt", "--backend", WEBGPU, *options, "--patterns", "patterns", "--count", "30")
    script = run.out / "findings/mismatch-Reduce-noop_with_empty_axes/repro.py"
    text = script.read_text()
    assert '"preferredLayout":"NCHW"' in text
    assert '"forceCpuNodeNames":"a,b"' in text
    prefix = Path(sys.prefix)
    (driver,) = prefix.glob("share/vulkan/icd.d/lvp*")
    env = environment(LD_LIBRARY_PATH=str(prefix / "lib"), VK_DRIVER_FILES=str(driver))
    process = subprocess.run([sys.executable, script], capture_output=True, text=True, env=env)
    assert "AssertionError" in process.stderr


def test_the_installed_package_is_the_one_under_test(parity, tmp_path):
    capi = tmp_path / "site/onnxruntime/capi"
    capi.mkdir(parents=True)
    (capi.parent / "__init__.py").write_text("raise SystemExit('it must not be imported')")
    older = next(Path(sys.prefix).glob("lib/libonnxruntime.so.1.*"))
    (capi / older.name).symlink_to(older)
    flags = [
        "--backend=onnxruntime",
        "--backend=b=onnxruntime",
        "--backend-option=b.library=bundled",
    ]
    run = parity("run", "models/relu", *flags, env={"PYTHONPATH": str(tmp_path / "site")})
    drivers = [backend["driver"] for backend in run.report["backends"]]
    assert drivers == ["ONNX Runtime 1.24.2", "ONNX Runtime 1.32.0"]


@pytest.mark.parametrize(
    ("provider", "package"), [("cuda", "onnxruntime-gpu"), ("openvino", "onnxruntime-ep-openvino")]
)
def test_a_missing_provider_names_its_package(parity, provider, package):
    run = parity("run", "models/relu", "--backend", f"onnxruntime-{provider}")
    assert run.status == 2
    assert f"pip install {package}" in run.stderr


def test_an_adapter_may_say_where_its_nodes_ran(parity, tmp_path):
    (tmp_path / "adapter.py").write_text("""
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    reply = {
        "hello": {"protocol": 1, "name": "a", "version": "1", "device": "Toy",
                  "precision": "tf32", "precision_reason": "fast math is on"},
        "run": {"outputs": request.get("inputs"),
                "node_places": {"device": [], "cpu": [{"name": "", "op": "Identity"}]}},
    }.get(request["do"], {})
    print(json.dumps({"reply_to": request["id"], **reply}), flush=True)
""")
    x = np.float32([1, 2])
    write_case(tmp_path / "case", "g (float[2] x) => (float[2] y) { y = Identity (x) }", [x], [x])
    run = parity("run", "case", "--backend", f"a=exec:{sys.executable} adapter.py")
    assert run.result["placement"] == "host"
    assert "a claims tf32, since fast math is on." in run.stdout
    assert run.report["backends"][0]["precision"] == "tf32"
