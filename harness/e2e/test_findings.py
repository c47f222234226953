"""The published findings are what their lists say."""

import re
import runpy

import onnx
import pytest
from external_support import needs_onnxruntime
from support import PROGRAM, ROOT

FOLDER = ROOT / "reports" / "findings"
CHECK = runpy.run_path(str(FOLDER / "check.py"))
FINDINGS = {runtime: CHECK["findings_of"](runtime) for runtime in CHECK["RUNTIMES"]}
ALL = [finding for findings in FINDINGS.values() for finding in findings]

# The pass or the kernel at fault runs only on processors with wide vectors.
NOT_ON_EVERY_PROCESSOR = {"nchwc_resize_ignores_axes", "matmul_nbits_fed_scales"}

NEGATION = """# onnx-parity finding 1
# input x: float32[2] = 1, -Infinity
# output y: float32[2] = -1, Infinity
<ir_version: 8, opset_import: ["": 18]>
negation (float[2] x) => (float[2] y) { y = Neg (x) }
"""


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("findings")
    CHECK["write_cases"](ALL, folder)
    return folder


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Runs the command, and gives its exit status and all that it printed."""

    def run(*words):
        more = ["--program", str(PROGRAM), "--out", str(tmp_path)]
        monkeypatch.setattr("sys.argv", ["check.py", *words, *more])
        return CHECK["main"](), "".join(capsys.readouterr())

    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    return run


def test_each_file_has_one_whole_row():
    files = {path for path in FOLDER.glob("*/*") if path.name != "README.md"}
    assert sorted(files) == sorted(finding.path for finding in ALL)
    for finding in ALL:
        assert finding.symptom in CHECK["SYMPTOMS"] and finding.fault and finding.rule, finding


def test_each_model_is_valid_and_passes_on_cpu(parity, cases):
    results = parity("run", cases, "--backend", "cpu").results
    assert {result["case"]: result["verdict"] for result in results} == {
        f"{finding.runtime}/{finding.name}": "pass" for finding in ALL
    }
    for path in cases.glob("*/*/model.onnx"):
        onnx.checker.check_model(path, full_check=True)


@pytest.mark.parametrize(
    "runtime", [pytest.param("onnxruntime", marks=needs_onnxruntime), "reference"]
)
def test_the_pinned_runtime_still_has_each_bug(parity, cases, runtime):
    results = parity("run", cases / runtime, "--backend", runtime).by("case")
    for finding in FINDINGS[runtime]:
        result = results[f"{runtime}/{finding.name}"]
        if finding.name in NOT_ON_EVERY_PROCESSOR and result["verdict"] == "pass":
            continue
        assert finding.state(result) == CHECK["PRESENT"], finding.name
        if result["verdict"] == "unsupported":
            # A refusal is a bug only if a pass made a model that runs into one that does not.
            without = f"{runtime}.disabled_optimizers={finding.optimizer.strip('`')}"
            cured = parity("run", result["path"], "--backend", runtime, "--backend-option", without)
            assert cured.result["verdict"] == "pass", finding.name


@needs_onnxruntime
def test_a_crash_in_a_second_worker_is_told_in_the_runtimes_own_words(parity, cases):
    """It rethrows with no exception in flight, and must not find one of ours."""
    run = parity("run", cases / "onnxruntime/unique_empty_slices", "--backend", "onnxruntime")
    assert "without an active exception" in run.result["message"]


@needs_onnxruntime
def test_the_command_tells_a_bug_that_is_gone_from_one_that_is_left(check):
    words = ["onnxruntime", "--only", "div_mul_integers", "--only", "gather_string_rows"]
    without = ["--backend-option", "onnxruntime.disabled_optimizers=DivMulFusion"]
    status, printed = check(*words, *without)
    assert re.search(r"(?m)^fixed .* div_mul_integers$", printed)
    assert re.search(r"(?m)^still there .* gather_string_rows$", printed)
    assert (status, "still has 1 of 2 bugs" in printed) == (1, True)


@pytest.mark.parametrize(
    ("backend", "want", "told"), [("cpu", 0, "0 of 1 bugs"), ("missing", 2, "missing")]
)
def test_the_command_exits_0_only_if_each_case_passed(check, backend, want, told):
    status, printed = check("rten", "--only", "sign_of_zero", "--backend", backend)
    assert (status, told in printed) == (want, True)


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("finding 1", "finding 2", "the first line is"),
        ("x: float32[2]", "x float32[2]", "cannot read the line"),
        ("x: float32[2]", "x: real[2]", "unknown type real"),
        ("x: float32[2]", "x: float32[3]", "cannot reshape"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused(tmp_path, old, new, told):
    CHECK["write_case"](NEGATION, tmp_path / "sound")
    with pytest.raises(ValueError, match=told):
        CHECK["write_case"](NEGATION.replace(old, new), tmp_path / "broken")


def test_the_totals_are_those_of_the_rows():
    def counts(findings):
        silent = sum(finding.symptom == CHECK["SILENT"] for finding in findings)
        return len(findings), silent, sum(bool(finding.public_report) for finding in findings)

    page = (FOLDER / "README.md").read_text()
    rows = re.findall(r"(?m)^\| (?:.*\((.*)/README.md\)|All) \| (\d+) \| (\d+) \| (\d+) \|$", page)
    assert {runtime: tuple(map(int, numbers)) for runtime, *numbers in rows} == {
        "": counts(ALL),
        **{runtime: counts(findings) for runtime, findings in FINDINGS.items()},
    }
