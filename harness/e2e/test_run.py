"""The command line's contract: verdicts, exit statuses and reports."""

import os
import pty
import signal
import subprocess
import time
from xml.etree import ElementTree

import numpy as np
import pytest
from support import PROGRAM, f32, i64, write_case

NEG = "g (float[2] x) => (float[2] y) { y = Neg(x) }"
PRODUCT_MOD = """g (int64[1] a, int64[1] m) => (int64[1] y) {
    p = Mul(a, a)
    y = Mod(p, m)
}"""
ENDLESS = """g (bool go, float[1] x) => (float[1] y) {
    y = Loop("", go, x) <body = b (int64 i, bool c, float[1] v) => (bool d, float[1] w) {
        d = Identity(c)
        w = Identity(v)
    }>
}"""


def neg_case(folder, want=(-1, 2)):
    return write_case(folder, NEG, [f32(1, -2)], [f32(*want)])


def test_a_pass_has_every_contract_field(parity, tmp_path):
    run = parity("run", neg_case(tmp_path / "suite" / "neg"))
    assert run.status == 0
    assert run.report["schema"] == 1
    assert list(run.by("backend")) == ["cpu", "vulkan", "autodiff-vulkan"]
    for result in run.results:
        assert result["case"] == "suite/neg"
        assert (result["verdict"], result["parity"]) == ("pass", "agree")
        assert result["placement"] == "device"
        assert result["cause"] is result["node"] is result["gradient"] is None
        assert result["message"]


@pytest.mark.parametrize(
    ("want", "cause"),
    [
        (f32(-1, 2.01), "value"),
        (f32(-1, np.nan), "non-finite"),
        (f32(-1, 2).reshape(1, 2), "shape"),
        (i64(-1, 2), "dtype"),
    ],
)
def test_a_fault_that_all_backends_share_fails_though_parity_agrees(parity, tmp_path, want, cause):
    run = parity("run", write_case(tmp_path / "neg", NEG, [f32(1, -2)], [want]))
    assert run.status == 1
    for result in run.results:
        assert (result["verdict"], result["cause"]) == ("mismatch", cause)
        assert result["parity"] == "agree"
        assert result["node"]["op"] == "Neg"


def test_every_data_set_counts(parity, tmp_path):
    case = neg_case(tmp_path / "neg")
    write_case(case, NEG, [f32(1, 1)], [f32(1, 1)], data_set=10)
    result = parity("run", case, "--backend", "cpu").result
    assert result["verdict"] == "mismatch"
    assert "test_data_set_10" in result["message"]


def test_overflow_between_nodes_is_narrowing(parity, tmp_path):
    case = write_case(tmp_path / "c", PRODUCT_MOD, [i64(100_000), i64(7)], [i64(10**10 % 7)])
    results = parity("run", case).by("backend")
    assert results["cpu"]["verdict"] == "pass"
    narrow = results["vulkan"]
    assert (narrow["verdict"], narrow["cause"]) == ("mismatch", "narrowing")
    assert (narrow["parity"], narrow["node"]["op"]) == ("differ", "Mul")
    assert "10000000000" in narrow["message"]


def test_harmless_overflow_is_a_warning_and_takes_no_blame(parity, tmp_path):
    inputs = [i64(100_001), i64(2)]
    right = parity("run", write_case(tmp_path / "a", PRODUCT_MOD, inputs, [i64(1)]))
    assert right.status == 0
    assert "10000200001" in right.by("backend")["vulkan"]["warnings"][0]
    wrong = parity("run", write_case(tmp_path / "b", PRODUCT_MOD, inputs, [i64(0)]))
    assert wrong.by("backend")["vulkan"]["cause"] == "value"


def test_shape_arithmetic_keeps_64_bits_on_vulkan(parity, tmp_path):
    model = """g (float[3] x) => (int64[1] y) <int64[1] k = {5000000000}> {
        s = Shape(x)
        big = Mul(s, k)
        y = Div(big, k)
    }"""
    case = write_case(tmp_path / "c", model, [f32(1, 2, 3)], [i64(3)])
    result = parity("run", case, "--backend", "vulkan").result
    assert (result["verdict"], result["placement"]) == ("pass", "host")


@pytest.mark.parametrize(
    ("op", "second", "value"), [("Div", i64(1, 0), "0"), ("Gather", i64(0, 9), "9")]
)
def test_a_bad_value_is_an_error_at_its_node(parity, tmp_path, op, second, value):
    model = f"g (int64[2] a, int64[2] b) => (int64[2] y) {{ c = Abs(b)\n y = {op}(a, c) }}"
    for result in parity(
        "run", write_case(tmp_path / "c", model, [i64(1, 2), second], [second])
    ).results:
        assert (result["verdict"], result["node"]) == ("error", {"name": "1", "op": op})
        assert value in result["message"]


def test_strict_dtypes_group_storage_differences(parity):
    run = parity("run", "models", "--backend", "vulkan", "--strict-dtypes")
    assert run.status == 1
    assert "int64 stored as i32: " in run.stdout
    assert "bool stored as u32: " in run.stdout
    assert {result["cause"] for result in run.results} == {None, "storage-dtype"}


def test_an_endless_loop_is_a_timeout_and_the_run_goes_on(parity, tmp_path):
    write_case(tmp_path / "s" / "endless", ENDLESS, [np.array(True), f32(1)], [f32(1)])
    neg_case(tmp_path / "s" / "neg")
    run = parity("run", tmp_path / "s", "--backend", "cpu", "--timeout", 2, "--jobs", 1)
    assert [result["verdict"] for result in run.results] == ["timeout", "pass"]


def test_ctrl_c_writes_what_has_finished(tmp_path):
    neg_case(tmp_path / "s" / "a")
    write_case(tmp_path / "s" / "b", ENDLESS, [np.array(True), f32(1)], [f32(1)])
    command = [PROGRAM, "run", tmp_path / "s", "--backend", "cpu", "--out", tmp_path, "--jobs", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert process.stderr.readline().startswith(b"1/2")
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT
    text = (tmp_path / "report.json").read_text()
    assert '"complete": false' in text
    assert '"case":"s/a"' in text


def test_no_worker_outlives_a_killed_run(tmp_path):
    case = write_case(tmp_path / "c", ENDLESS, [np.array(True), f32(1)], [f32(1)])
    with subprocess.Popen([PROGRAM, "run", case, "--backend", "cpu", "--out", tmp_path]) as process:
        workers = ""
        while not workers:
            with open(f"/proc/{process.pid}/task/{process.pid}/children") as children:
                workers = children.read()
        process.kill()

    def is_running(pid):
        try:
            with open(f"/proc/{pid}/stat") as stat:
                return stat.read().split()[2] != "Z"
        except OSError:
            return False

    deadline = time.monotonic() + 30
    while any(map(is_running, workers.split())):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_case_id_does_not_depend_on_how_its_path_is_typed(parity, tmp_path):
    case = neg_case(tmp_path / "suite" / "nég one")
    (tmp_path / "link").symlink_to(case)
    for path in (case, "suite", "./suite/../suite/nég one/", "link"):
        assert parity("run", path, "--backend", "cpu").result["case"] == "suite/nég one"


def test_cases_of_one_name_get_different_ids(parity, tmp_path):
    neg_case(tmp_path / "a" / "x" / "neg")
    neg_case(tmp_path / "b" / "x" / "neg")
    assert list(parity("run", "a", "b", "--backend", "cpu").by("case")) == ["a/x/neg", "b/x/neg"]


def test_bundled_ids_filters_and_names(parity):
    by_id = parity("run", "onnx/node/test_abs", "--backend", "mine=cpu").result
    assert (by_id["case"], by_id["backend"]) == ("onnx/node/test_abs", "mine")
    assert (
        parity("run", "--backend", "cpu", "--filter", "*test_abs").result["case"] == by_id["case"]
    )


def test_shards_are_even_and_cover_the_run(parity):
    def cases(*more):
        return list(parity("run", "models", "--backend", "cpu", *more).by("case"))

    shards = [cases("--shard", f"{i}/3") for i in (1, 2, 3)]
    assert sorted(sum(shards, [])) == cases()
    assert len(shards[0]) - len(shards[2]) <= 1


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["run", "--backend", "vulcan"], "vulcan"),
        (["run", "--backend", "vulkan:99"], "99"),
        (["run", "--backend", "cpu", "--backend", "cpu"], "cpu"),
        (["run", "--backend-option", "cpu.speed=1"], "speed"),
        (["run", "--backend-option", "gpu.validate=1"], "gpu"),
        (["run", "--filter", "nothing*"], "no case"),
        (["run", "."], "no case"),
        (["run", "missing"], "missing"),
        (["run", "--shard", "0/2"], "0/2"),
        (["run", "--jobs", "0"], "--jobs"),
        (["run", "--stirct-dtypes"], "--stirct-dtypes"),
        (["walk"], "walk"),
        ([], "run"),
    ],
)
def test_a_usage_error_exits_2_and_names_the_cause(parity, arguments, named):
    run = parity(*arguments)
    assert run.status == 2
    assert named in run.stderr


def test_require_gpu_refuses_a_software_device(parity):
    is_software = "(software)" in parity("backends", "--backend", "vulkan").stdout
    run = parity("run", "onnx/node/test_abs", "--require-gpu")
    assert run.status == (2 if is_software else 0)


def test_vulkan_never_falls_back_to_the_cpu(parity):
    run = parity("run", "onnx/node/test_abs", env={"VK_DRIVER_FILES": "none.json"})
    assert run.status == 2
    assert "vulkan cannot start" in run.stderr


def test_junit_and_the_matrix_follow_the_results(parity, tmp_path):
    neg_case(tmp_path / "s" / "right")
    neg_case(tmp_path / "s" / "wrong<&>", want=(0, 0))
    run = parity("run", "s", "onnx/node/test_relu_expanded_ver18", "--backend", "cpu")
    suite = ElementTree.parse(run.out / "junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    assert suite.find("testcase[failure]").get("name") == "s/wrong<&>"
    matrix = (run.out / "matrix.md").read_text()
    assert "| Neg | partial 1/2 |" in matrix
    assert "| Max | pass 1/1 |" in matrix
    assert "| Relu | pass" not in matrix


def test_progress_is_a_bar_only_on_a_terminal(parity, tmp_path):
    assert "\r" not in parity("run", "onnx/node/test_abs").stderr
    ours, theirs = pty.openpty()
    command = [PROGRAM, "run", "onnx/node/test_abs", "--out", tmp_path]
    subprocess.run(command, stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    assert b"\r[====" in os.read(ours, 4096)


def test_cpu_without_fusing_passes_the_bundled_models(parity):
    run = parity("run", "models", "--backend", "cpu", "--backend-option", "cpu.fuse=0")
    assert {result["verdict"] for result in run.results} == {"pass"}
