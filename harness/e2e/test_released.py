"""What each release wrote still opens. released/COMMIT has files from that commit's program."""

import json
import shutil
from pathlib import Path

import pytest

RELEASES = sorted((Path(__file__).parent / "released").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "release")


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


def test_a_seed_still_gives_the_same_cases(parity, release, tmp_path):
    ops = [word for op in ("Conv", "Softmax", "chain") for word in ("--filter", op)]
    assert parity("generate", "--seed", 7, "--count", 3, *ops, "--out", "again").status == 0
    files = [*release.glob("generated/*/model.onnx"), *release.glob("generated/*/*/input_*.pb")]
    assert len(files) > 3
    for file in files:
        again = tmp_path / "again" / file.relative_to(release / "generated")
        assert again.read_bytes() == file.read_bytes()


def test_a_repro_case_still_shows_its_fault(parity, release):
    results = parity("run", release / "repro", "--backend", "cpu", "--backend", "vulkan").results
    assert [(r["verdict"], r["cause"]) for r in results] == [
        ("pass", None),
        ("mismatch", "narrowing"),
    ]
