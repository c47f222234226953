"""The Vulkan backend's storage options, a second driver, and what a real GPU does to it."""

import json
import os
import sys

import numpy as np
import onnx
import pytest
from external_support import cached, call
from support import BUILD, ROOT, SWIFTSHADER, environment, f32, i64, model_from, write_case

needs_swiftshader = pytest.mark.skipif(not os.path.exists(SWIFTSHADER), reason="No Chromium")
ON_SWIFTSHADER = {"VK_DRIVER_FILES": SWIFTSHADER}


@pytest.fixture
def cases(tmp_path):
    """Each is named after what it needs."""
    product = "p = Mul(a, a) y = Div(p, a)"
    for name, kind, a in [
        ("none", "float", f32(3)),
        ("i64", "int64", i64(100001)),
        ("f64", "double", np.array([1e30])),
    ]:
        write_case(
            tmp_path / "needs" / name, f"g ({kind}[1] a) => ({kind}[1] y) {{ {product} }}", [a], [a]
        )
    both = "g (int64[1] a) => (int64[1] y) { d = Cast<to = 11>(a) y = Cast<to = 7>(d) }"
    write_case(tmp_path / "needs/both", both, [i64(2**40 + 1)], [i64(2**40 + 1)])
    return "needs"


def test_one_run_says_which_cases_need_which_storage(parity, cases):
    specs = ["vulkan", "vulkan:int64=i64", "vulkan:0,float64=f64", "wide=vulkan:int64=i64"]
    options = [word for spec in specs for word in ("--backend", spec)]
    run = parity("run", cases, *options, "--backend-option", "wide.float64=f64")
    failures = {
        (it["case"].removeprefix("needs/"), it["backend"]): it["needs"]
        for it in run.results
        if it["verdict"] != "pass"
    }
    assert failures == {
        ("both", "vulkan"): ["int64", "float64"],
        ("both", "vulkan:int64=i64"): ["float64"],
        ("both", "vulkan:0,float64=f64"): ["int64"],
        ("f64", "vulkan"): ["float64"],
        ("f64", "vulkan:int64=i64"): ["float64"],
        ("i64", "vulkan"): ["int64"],
        ("i64", "vulkan:0,float64=f64"): ["int64"],
    }
    assert "int64 as i64, float64 as f64: needs/both" in run.stdout
    assert "| needs/i64 | int64 as i64 | " in (run.out / "matrix.md").read_text()


def test_a_packed_group_of_over_32_bits_names_its_cure(parity, tmp_path):
    pack = "g (uint8[21] x) => (uint8[5] y) { y = Pack<radix = 3, group_size = 21>(x) }"
    words = np.frombuffer((3**21 - 1).to_bytes(5, "little"), np.uint8)
    write_case(tmp_path / "pack", model_from(pack, 29), [np.full(21, 2, np.uint8)], [words])
    result = parity("run", "pack", "--backend", "vulkan").result
    cure = result["message"].split("; cure: ")[1].split()
    assert result["verdict"] == "unsupported"
    assert parity("run", "pack", "--backend", "vulkan", *cure).result["verdict"] == "pass"


@pytest.mark.parametrize("name", ["i64", "f64", "both"])
def test_the_cure_that_a_message_names_works(parity, cases, name):
    words = ["run", f"{cases}/{name}", "--backend", "gpu=autodiff-vulkan"]
    cure = parity(*words).result["message"].split("; cure: ")[1].split()
    assert parity(*words, *cure).result["verdict"] == "pass"


@pytest.mark.parametrize(
    "option, kind, value",
    [
        ("int64=i64", "int64", i64(7)),
        ("float64=f64", "double", np.array([0.1])),
        ("float16=f16", "float16", np.float16([0.1])),
    ],
)
def test_native_storage_passes_strict_dtypes(parity, tmp_path, option, kind, value):
    write_case(
        tmp_path / "case", f"g ({kind}[1] x) => ({kind}[1] y) {{ y = Neg(x) }}", [value], [-value]
    )
    run = parity(
        "run", "case", "--strict-dtypes", "--backend", "vulkan", "--backend", f"vulkan:{option}"
    )
    assert [result["cause"] for result in run.results] == ["storage-dtype", None]


def test_an_op_of_several_steps_keeps_them_out_of_float16(parity, tmp_path):
    text = "g (float16[4] x) => (float16[1] y) { y = ReduceL2(x) }"
    write_case(tmp_path / "case", text, [np.float16([3000] * 4)], [np.float16([6000])])
    assert parity("run", "case", "--backend", "vulkan:float16=f16").result["verdict"] == "pass"


def test_a_known_narrowing_may_pass_only_with_wider_storage(parity, cases, tmp_path):
    entry = {"case": "needs/none", "verdict": "mismatch", "cause": "narrowing", "reason": "Old."}
    (tmp_path / "vulkan.json").write_text(json.dumps({"schema": 1, "known_failures": [entry]}))
    specs = ["vulkan", "vulkan:bool=u8", "vulkan:int64=i64"]
    run = parity("run", "needs/none", "--expected", ".", *(f"--backend={spec}" for spec in specs))
    assert [it["standing"] for it in run.results] == ["unexpected-pass", "unexpected-pass", "clean"]


def test_a_storage_that_is_not_offered_is_refused(parity):
    run = parity("backends", "--backend", "vulkan:bool=u16")
    assert run.status == 2
    assert 'option bool takes u32 or u8, not "u16"' in run.stdout + run.stderr


@needs_swiftshader
@pytest.mark.parametrize(
    "option, feature",
    [
        ("int64=i64", "shaderInt64"),
        ("float64=f64", "shaderFloat64"),
        ("float16=f16", "storageBuffer16BitAccess"),
        ("bool=u8", "storageBuffer8BitAccess"),
    ],
)
def test_a_device_that_lacks_a_feature_says_so_at_start(parity, option, feature):
    run = parity("run", "models/relu", "--backend", f"vulkan:{option}", env=ON_SWIFTSHADER)
    assert run.status == 2
    assert f"{option} needs the feature {feature}, which SwiftShader" in run.stderr


@needs_swiftshader
def test_swiftshader_passes_the_primitive_suite():
    program = BUILD / "backends/vulkan/vulkan_test"
    assert "PASSED" in call(program, "--gtest_filter=Vulkan/*", env=environment(**ON_SWIFTSHADER))


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    if cached("CMAKE_BUILD_TYPE") == "Sanitize":
        pytest.skip("nothing may be preloaded before the sanitizers' library")
    library = tmp_path_factory.mktemp("mock") / "mock.so"
    flags = ["-x", "c", "-shared", "-fPIC", f"-I{sys.prefix}/include", "-o", library]
    call(cached("CMAKE_CXX_COMPILER"), *flags, ROOT / "harness/e2e/mock_vulkan.c")
    return {"LD_PRELOAD": str(library)}


@pytest.mark.parametrize(
    "backends, more",
    [(["vulkan", "autodiff-vulkan"], {}), (["vulkan"], {"MOCK_FOR_GOOD": "1"})],
    ids=["reopened", "new-worker"],
)
def test_a_lost_device_costs_one_result(parity, mock, backends, more):
    options = ["--filter", "onnx/node/test_reduce_max*", "--jobs", 1]
    env = mock | more | {"MOCK_LOSS_MARK": "lost"}
    run = parity("run", *options, *(f"--backend={name}" for name in backends), env=env)
    (failure,) = (result for result in run.results if result["verdict"] != "pass")
    assert len(run.results) > 10
    assert (run.status, failure["verdict"]) == (1, "error")
    assert "device was lost" in failure["message"]


def test_a_large_product_is_spread_over_submissions(parity, mock, tmp_path):
    text = """g (float[1] x) => (float[1, 1] y)
      <int64[2] a = {8192, 2048}, int64[2] b = {2048, 8192}> {
      left = Expand(x, a)  right = Expand(x, b)  p = MatMul(left, right)  y = ReduceMax(p)
    }"""
    onnx.save(model_from(text), tmp_path / "large.onnx")
    env = mock | {"MOCK_LOG": "log"}
    assert parity("bench", "large.onnx", "--backend=vulkan", "--repeat=1", env=env).status == 0
    # A workgroup makes 32 x 64 sums of 2,048 products, so 2,048 of them are 2^33 multiply-adds.
    groups = [int(line) for line in (tmp_path / "log").read_text().split()]
    assert groups.count(2048) >= 2 * 15


def test_a_float_that_saturates_as_i32_is_narrowing_even_where_wrapping_would_undo_it(parity):
    text = """g (float[1] x, int64[1] less) => (int64[1] y) {
        whole = Cast<to = 7>(x)  y = Add(whole, less) }"""
    inputs = [np.float32([2**31]), np.int64([-4])]
    case = write_case(parity.folder / "case", text, inputs, [np.int64([2**31 - 4])])
    result = parity("run", case, "--backend", "vulkan").result
    assert (result["cause"], result["node"]["op"]) == ("narrowing", "Cast")
