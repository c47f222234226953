"""A failure in parts, which every form of report shows alike, and what a pull request gets."""

import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from compare_support import block, compare, quantised, scale_weight
from report_support import FOLDER, run_awkward_names
from subtle_support import run_subtle
from support import ROOT, f32, i64, write_case

CHAIN = "g (float[n, 4] x) => (float[n, 4] y) { t = Tanh(x) y = Neg(t) }"
NEG = "g (float[3] x) => (float[3] y) { y = Neg(x) }"


def test_a_failure_has_a_first_line_and_then_labelled_ones(parity, tmp_path):
    model = "g (int64[1] a) => (int64[1] y) <int64 m = {1000}> { p = Mul(a, a) y = Mod(p, m) }"
    write_case(tmp_path / "s/c", model, [i64(100001)], [i64(1)])
    run = parity("run", "s", "--backend", "vulkan")
    failure = run.result["failure"]
    assert failure["text"].splitlines()[:-1] == [
        "FAIL  s/c  vulkan  narrowing",
        "      y is wrong, since a value does not fit its type, at node 0 (Mul)",
        "      found: y[0]: got 409, want 1 (int64, stored as i32)",
        "      how far: 1 of 1 wrong",
        "      why: node 0 (Mul) makes 10000200001, which does not fit i32",
        "      to do: --backend-option vulkan.int64=i64",
    ]
    assert (failure["output"], failure["got"], failure["want"]) == ("y", "409", "1")
    assert failure["text"].endswith(f"again: {failure['again']}")
    assert failure["text"] in run.stdout
    element = ElementTree.parse(run.out / "junit.xml").find(".//failure")
    assert (element.text, element.get("message")) == (failure["text"], failure["what"])
    summary = (run.out / "summary.md").read_text()
    assert all(part in summary for part in (failure["what"], failure["found"], *failure["why"]))
    assert parity("merge", run.out).result["failure"] == failure


def test_a_fault_at_another_size_says_when_in_short_lines(parity):
    run = run_subtle(parity, CHAIN, Tanh="y * 1.01 if len(y) > 1 else y")
    failure = run.result["failure"]
    assert failure["what"] == "y has wrong values, at node 0 (Tanh)"
    assert failure["when"] == "right at n=1, wrong at n=2"
    assert failure["why"][0] == "node 0 (Tanh) fails alone"
    assert max(map(len, failure["text"].splitlines()[:-1])) < 120


def test_a_storage_type_says_that_only_the_flag_fails_it(parity):
    run = parity("run", "models/add_int", "--backend", "vulkan", "--strict-dtypes")
    failure = run.result["failure"]
    assert (failure["got"], failure["want"]) == ("i32", "i64")
    assert failure["why"] == ["its values are right, and only --strict-dtypes fails it"]


def test_a_pass_has_no_failure(parity):
    assert "failure" not in parity("run", "models/add_int", "--backend", "cpu").result


def test_the_summary_of_a_comparison_opens_on_it_with_ranking_and_proposal(parity, tmp_path):
    b = scale_weight(quantised(block(), tmp_path, "QDQ"), "h0_scale", np.float32(32))
    run = compare(parity, block(), b, "--min-sqnr", 25)
    summary = (run.out / "summary.md").read_text()
    starts = ("    ranking ", "    proposal  keep 2 nodes", "| backend |", "--min-sqnr=25")
    places = [summary.rindex(start) for start in starts]
    assert places == sorted(places)


def test_the_summary_and_the_annotations_have_the_warnings(parity, tmp_path):
    write_case(tmp_path / "s/zero", NEG, [f32(0, 1, 2)], [f32(0, -1, -2)])
    write_case(tmp_path / "s/wrong", NEG, [f32(3, 1, 2)], [f32(-3, -1, 2)])
    run = parity("run", "s", "--backend", "cpu")
    assert "zeros with the other sign" in (run.out / "summary.md").read_text()
    error, warning = (run.out / "annotations.txt").read_text().splitlines()
    assert error.startswith("::error file=s/wrong,title=cpu%2C value%2C Neg%3A 1 case::FAIL ")
    assert "%0A      found: y[2]: got -2, want 2 (float32)%0A" in error
    assert warning.startswith("::warning file=s/zero,title=s/zero on cpu::y[0]: got -0, want +0")


def test_no_name_can_start_a_workflow_command(parity):
    assert "\n" in FOLDER
    lines = (run_awkward_names(parity).out / "annotations.txt").read_text().splitlines()
    assert [line.partition(" file=s/")[0] for line in lines] == ["::error"] * 4 + ["::warning"]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="it needs actionlint")
def test_the_workflow_for_a_model_repository_is_valid():
    words = ["actionlint", "-shellcheck=", "-pyflakes=", ROOT / "docs/model-workflow.yml"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
