"""The published findings are what their lists say."""

import re

import onnx
import pytest
from support import ROOT

FINDINGS = ROOT / "reports" / "findings"
RUNTIMES = sorted(path.name for path in FINDINGS.iterdir() if path.is_dir())


def rows_of(runtime):
    """Each finding's cells after the first, by its name."""
    rows = re.findall(
        r"(?m)^\| \[(\w+)\]\(\1\) \|(.*)\|$", (FINDINGS / runtime / "README.md").read_text()
    )
    return {name: [cell.strip() for cell in rest.split("|")] for name, rest in rows}


def name_of(result):
    return result["case"].split("/")[-1]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_each_finding_is_listed_and_passes_on_cpu(parity, runtime):
    run = parity("run", FINDINGS / runtime, "--backend", "cpu")
    assert {name_of(r): r["verdict"] for r in run.results} == dict.fromkeys(
        rows_of(runtime), "pass"
    )
    for path in FINDINGS.glob(f"{runtime}/*/model.onnx"):
        onnx.checker.check_model(path, full_check=True)


def shows(result, symptom):
    causes = {
        "wrong value": ("value", "non-finite", "precision"),
        "wrong shape": ("shape",),
        "wrong type": ("dtype",),
        "missing output": ("dtype",),
    }
    if symptom in causes:
        return result["verdict"] == "mismatch" and result["cause"] in causes[symptom]
    return result["verdict"] == symptom


@pytest.mark.parametrize("runtime", ["onnxruntime", "reference"])
def test_the_pinned_runtime_still_has_each_bug(parity, runtime):
    rows = rows_of(runtime)
    results = parity("run", FINDINGS / runtime, "--backend", runtime).results
    assert {name_of(result) for result in results} == set(rows)
    for result in results:
        symptom, optimizer = (cell.strip("`") for cell in rows[name_of(result)][:2])
        # That pass runs only on processors with wide vectors.
        if optimizer == "NchwcTransformer" and result["verdict"] == "pass":
            continue
        if result["verdict"] != "unsupported":
            assert shows(result, symptom), result["case"]
            continue
        # A refusal is a bug only if a pass made a model that runs into one that does not.
        assert symptom == "error" and optimizer, result["case"]
        without = ["--backend-option", f"{runtime}.disabled_optimizers={optimizer}"]
        cured = parity("run", result["path"], "--backend", runtime, *without)
        assert cured.result["verdict"] == "pass", result["case"]


def test_a_crash_in_a_second_worker_is_told_in_the_runtimes_own_words(parity):
    """It rethrows with no exception in flight, and must not find one of ours."""
    run = parity("run", FINDINGS / "onnxruntime/unique_empty_slices", "--backend", "onnxruntime")
    assert "without an active exception" in run.result["message"]


def test_the_totals_are_those_of_the_lists():
    page = (FINDINGS / "README.md").read_text()
    for runtime in RUNTIMES:
        rows = rows_of(runtime).values()
        assert (
            f"({runtime}/README.md) | {len(rows)} | {sum(bool(row[-1]) for row in rows)} |" in page
        )
