"""What each release wrote still opens. released/COMMIT has files from that commit's program.

People write backend.json and adapter files, so those are files that the program read. In the hunt's
report.json, /project stands for the folder that it ran in.
"""

import json
import shutil
from pathlib import Path

import pytest
from external_support import needs_onnxruntime

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def release(tmp_path):
    return shutil.copytree(RELEASED / "332b8f5", tmp_path / "release")


@pytest.fixture
def second_release(tmp_path):
    """It has the formats that the first one lacks."""
    return shutil.copytree(RELEASED / "b34e612", tmp_path / "release")


def holds(new, old):
    """Later releases may add fields, and nothing else."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("name", ["report.json", "triage_report.json"])
def test_a_report_is_read_whole(parity, release, name):
    old = json.loads((release / name).read_text())
    new = parity("merge", release / name).report
    assert holds(new["results"], old["results"])
    assert holds(new["backends"], old["backends"])
    assert parity("changes", release / name, release / name).status == 0


def test_case_json_and_known_failures_still_apply(parity, release):
    options = ["--backend", "vulkan", "--expected", release / "known"]
    unsized = parity("run", release / "suite", *options)
    assert unsized.status == 1
    assert "--update-expected" in unsized.by("case")["suite/wide_product"]["reason"]
    old = json.loads((release / "known/vulkan.json").read_text())
    assert parity("run", release / "suite", *options, "--update-expected").status == 0
    assert holds(json.loads((release / "known/vulkan.json").read_text()), old)
    run = parity("run", release / "suite", *options)
    assert run.status == 0
    results = run.by("case")
    assert results["suite/wide_product"]["standing"] == "known-failure"
    assert results["suite/root"]["verdict"] == "pass"
    assert results["suite/root"]["tolerance"]["rtol"] == 0.01


def test_generated_cases_pass_and_their_index_is_understood(parity, release):
    run = parity("run", release / "generated", "--backend", "cpu")
    assert [result["verdict"] for result in run.results] == ["pass"] * 3
    options = ["--seed", 1, "--count", 1, "--filter", "Abs", "--out", release / "generated"]
    assert parity("generate", *options).status == 0
    assert {path.name for path in (release / "generated").iterdir()} == {"Abs_0", "generated.json"}


def test_a_repro_case_still_shows_its_fault(parity, release):
    results = parity("run", release / "repro", "--backend", "cpu", "--backend", "vulkan").results
    assert [(r["verdict"], r["cause"]) for r in results] == [
        ("pass", None),
        ("mismatch", "narrowing"),
    ]


def test_a_group_and_its_sizes_still_apply(parity, second_release):
    options = ["--backend", "cpu", "--expected", second_release / "known"]
    run = parity("run", second_release / "suite", *options)
    standings = [result["standing"] for result in run.results]
    assert (run.status, standings) == (0, ["known-failure", "clean", "known-failure"])


def test_a_hunts_report_and_known_findings_are_read_whole(parity, second_release):
    old = json.loads((second_release / "hunt/report.json").read_text())
    merged = parity("merge", second_release / "hunt")
    assert merged.status == 0
    assert all(holds(merged.report[key], old[key]) for key in ("results", "backends", "hunt"))

    known = second_release / "known/hunt/onnxruntime.json"
    listed = known.read_text()
    update = ["--update-expected", "--expected", second_release / "known"]
    assert parity("merge", second_release / "hunt", *update).status == 0
    assert known.read_text() == listed


@needs_onnxruntime
def test_a_finding_still_shows_its_bug(parity, second_release):
    backends = ["--backend", "cpu", "--backend", "onnxruntime"]
    run = parity("run", second_release / "hunt/findings", *backends)
    assert [result["verdict"] for result in run.results] == ["pass", "error", "pass", "mismatch"]


@needs_onnxruntime
def test_the_hunt_of_another_release_is_not_resumed_and_is_kept(parity, second_release):
    """Its seed gives other graphs now."""
    hunt = second_release / "hunt"

    def files():
        return {path: path.read_bytes() for path in hunt.rglob("*") if path.is_file()}

    before = files()
    same = ["--backend", "onnxruntime", "--seed", 1, "--count", 30, "--filter", "reciprocal_mul*"]
    run = parity("hunt", *same, "--out", hunt, "--resume")
    assert (run.status, "another version" in run.stderr) == (2, True)
    assert files() == before


def test_an_export_keeps_its_id_and_backend_json_describes_its_results(parity, second_release):
    backend = f"phone=outputs:{second_release / 'results'}"
    run = parity("run", second_release / "exported", "--backend", backend)
    assert (run.result["case"], run.result["verdict"]) == ("suite/abs", "pass")
    described = {"device": "Toy", "precision": "tf32", "storage": {"int64": "int32"}}
    assert holds(run.report["backends"][0], described)


def test_an_exported_output_is_still_no_result(parity, second_release):
    backend = f"phone=outputs:{second_release / 'exported'}"
    run = parity("run", second_release / "suite/abs", "--backend", backend)
    assert run.result["verdict"] == "error"


def test_an_adapter_file_still_names_a_backend(parity, second_release):
    env = {"ONNX_PARITY_ADAPTERS": str(second_release / "adapters")}
    run = parity("run", second_release / "suite/abs", "--backend", "evaluator", env=env)
    assert run.result["verdict"] == "pass"
    assert "reference evaluator" in run.report["backends"][0]["driver"]
