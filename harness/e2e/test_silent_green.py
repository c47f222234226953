"""A command that compared nothing, or less than it was asked to, must not exit 0."""

import json

import numpy as np
import onnx
import pytest
from external_support import needs_onnxruntime
from subtle_support import SUBTLE, run_subtle
from support import f32, model_from, write_case

TANH = "g (float[n] x) => (float[n] y) { y = Tanh(x) }"
NOISY = """g (float[64] x) => (float[64] y) <float k = {%s}> {
    r = RandomNormalLike(x)
    n = Mul(r, k)
    t = Tanh(x)
    y = Add(t, n)
}"""


@pytest.fixture
def bare(parity, tmp_path):
    def run(text, *options, opset=18):
        onnx.save(model_from(text, opset), tmp_path / "m.onnx")
        return parity("run", "m.onnx", *options)

    return run


def doubt_of(run):
    assert run.result["verdict"] == "unverified"
    assert run.result["message"] in run.stdout
    return run.status, run.result["doubt"]


def test_a_reference_that_cannot_run_the_model_is_unexpected_unless_listed(bare, tmp_path):
    model = "g (double[2] x) => (int64[2] y) { y = BitCast<to = 7>(x) }"
    options = ["--backend", "cpu", "--reference", "vulkan", "--expected", tmp_path]
    assert doubt_of(bare(model, *options, opset=26)) == (1, "no-reference")
    assert bare(model, *options, "--update-expected", opset=26).status == 1
    known = tmp_path / "cpu.json"
    known.write_text(known.read_text().replace('"reason": ""', '"reason": "No other runs it."'))
    assert doubt_of(bare(model, *options, opset=26)) == (0, "no-reference")
    known.write_text(known.read_text().replace("no-reference", "wide-bounds"))
    assert bare(model, *options, opset=26).status == 1


def test_the_reference_itself_and_random_outputs_are_as_expected_and_say_why(bare):
    run = bare(TANH, "--backend", "cpu", "--backend", "vulkan")
    assert (run.status, run.by("backend")["cpu"]["doubt"]) == (0, "is-reference")
    assert doubt_of(bare(NOISY % 1, "--backend", "vulkan")) == (0, "random")


@pytest.mark.parametrize(
    "options",
    [
        ["--backend", "autodiff-cpu"],
        ["--backend", "mine=cpu", "--backend-option", "mine.poison=0"],
        ["--backend", "vulkan:0", "--reference", "autodiff-vulkan"],
    ],
)
def test_the_same_code_is_no_check_on_itself(bare, options):
    assert doubt_of(bare(TANH, *options)) == (1, "same-code")


def test_noise_that_is_multiplied_by_zero_hides_nothing(parity):
    assert run_subtle(parity, NOISY % 0).result["verdict"] == "pass"
    result = run_subtle(parity, NOISY % 0, Tanh="y * 1.01").result
    assert (result["verdict"], result["node"]["op"]) == ("mismatch", "Tanh")


def test_the_certain_part_of_a_random_output_is_compared(parity):
    model = """g (float[8] x) => (float[16] y) {
        r = RandomNormalLike(x)
        t = Tanh(x)
        y = Concat<axis = 0>(r, t)
    }"""
    assert doubt_of(run_subtle(parity, model)) == (0, "random")
    assert run_subtle(parity, model, Tanh="-y").result["verdict"] == "mismatch"


def test_triage_fails_on_a_wrong_node_that_noise_covers(parity):
    found = run_subtle(parity, NOISY % 1, command="triage", Tanh="y * 1.01")
    assert (found.status, found.result["node"]["op"]) == (1, "Tanh")
    assert run_subtle(parity, NOISY % 1, command="triage").status == 0


@pytest.mark.parametrize("command", ["run", "triage", "bench", "backends"])
def test_require_gpu_refuses_a_software_device(parity, command):
    if "(software)" not in parity("backends", "--backend", "vulkan").stdout:
        pytest.skip("this machine has a GPU")
    case = [] if command == "backends" else ["models/relu"]
    assert parity(command, *case, "--backend", "vulkan", "--require-gpu").status == 2


def test_each_path_and_each_filter_must_match(parity, tmp_path):
    (tmp_path / "empty").mkdir()
    refusals = {
        "empty": parity("run", "models/relu", "empty"),
        "models/rleu": parity("run", "--filter", "models/relu", "--filter", "models/rleu"),
        "Rleu": parity("generate", "--seed=1", "--count=1", "--filter=Relu", "--filter=Rleu"),
    }
    for named, refused in refusals.items():
        assert (refused.status, named in refused.stderr) == (2, True)
    assert parity("run", "models/relu", "models/relu", "--backend", "cpu").status == 0


def test_two_passes_are_still_compared_with_each_other(parity, tmp_path):
    x = np.linspace(1, 2, 9, dtype=np.float32)
    case = write_case(tmp_path / "c", TANH, [x], [np.tanh(x) * np.float32(1.0008)])
    run = run_subtle(parity, case, "--tolerance=onnx", "--no-variations", Tanh="y * 1.0016")
    assert (run.status, run.result["verdict"], run.result["parity"]) == (1, "pass", "differ")


def test_outputs_that_contradict_the_model_are_no_pass_without_expected_ones(
    bare, parity, tmp_path
):
    model = "g (float[2] x) => (float[3] y) { y = Neg(x) }"
    for backend in ("cpu", "vulkan"):
        assert doubt_of(bare(model, "--backend", backend)) == (1, "contradiction")
    case = write_case(tmp_path / "c", model, [f32(1, 2)], [f32(-1, -2)])
    result = parity("run", case, "--backend", "cpu").result
    assert result["warnings"] == ['output "y" has shape [2], and the model declares [3]']


def test_an_empty_input_verifies_nothing(bare, tmp_path):
    np.save(tmp_path / "none.npy", f32())
    for choice in (["--input", "x=none.npy"], ["--dim", "n=0"]):
        assert doubt_of(bare(TANH, "--backend", "vulkan", *choice)) == (1, "insensitive")
    sequence = "g (seq(float[1]) x) => (int64 y) { y = SequenceLength(x) }"
    for model, name in ((TANH, "empty.npy"), (TANH, "empty.pb"), (sequence, "empty.pb")):
        (tmp_path / name).touch()
        refused = bare(model, "--input", f"x={name}")
        assert (refused.status, "the file is empty" in refused.stderr) == (2, True)
    assert bare(TANH, "--input", "x=").status == 2


def test_grad_says_when_no_backend_has_a_gradient(parity):
    assert "checked nothing" in parity("run", "models/relu", "--backend=cpu", "--grad").stderr
    assert "checked nothing" not in parity("run", "models/relu", "--grad").stderr


def test_merge_keeps_an_unexpected_doubt(bare, parity):
    assert parity("merge", bare(TANH, "--backend", "autodiff-cpu").out).status == 1


def test_a_backend_that_returns_nan_cannot_hide_behind_the_reference_s(parity, tmp_path):
    onnx.save(model_from("g (float[4] x) => (float[4] y) { y = Log(x) }"), tmp_path / "m.onnx")
    options = ["--backend", SUBTLE, "--input", "x=-2..-1"]
    run = parity("run", "m.onnx", *options, env={"SUBTLE": json.dumps({})})
    assert doubt_of(run) == (1, "non-finite")


@needs_onnxruntime
def test_triage_does_not_judge_an_output_that_nothing_reads(parity, tmp_path):
    model = "g (float[4] x) => (float[4] y) { d, mask = Dropout(x)  y = Tanh(d) }"
    onnx.save(model_from(model, opset=9), tmp_path / "m.onnx")
    assert parity("triage", "m.onnx", "--backend", "onnxruntime").status == 0


def test_a_random_output_must_still_hold_numbers(parity):
    assert run_subtle(parity, NOISY % 1, Tanh="y * np.nan").result["cause"] == "non-finite"


def test_a_mask_of_infinities_passes_only_where_the_backend_has_it_too(parity):
    model = """g (float[2] x) => (float[2] y) <float[2] keep = {1, 0}> {
        mask = Log(keep)
        y = Add(x, mask)
    }"""
    assert run_subtle(parity, model).result["verdict"] == "pass"
    result = run_subtle(parity, model, Log="np.maximum(y, 0)").result
    assert (result["verdict"], result["node"]["op"]) == ("mismatch", "Log")


def test_changes_sees_a_small_mismatch_turn_into_something_worse(parity):
    small = run_subtle(parity, TANH, Tanh="y * 1.002")
    assert parity("changes", small.out, run_subtle(parity, TANH, Tanh="y * np.nan").out).status == 1
    blind = run_subtle(parity, TANH, "--dim", "n=0")
    assert "Fixes: 0" in parity("changes", small.out, blind.out).stdout
