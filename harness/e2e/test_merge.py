"""Joining shards, and runs from different machines."""

import json

import pytest
from support import Parity

# Strict types give vulkan failures of several kinds to carry through a merge.
RUN = ["run", "--filter", "*_a*", "--backend", "cpu", "--backend", "vulkan", "--strict-dtypes"]
ONE = ["run", "onnx/node/test_abs", "--backend", "cpu"]


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    parity = Parity(tmp_path_factory.mktemp("shards"))
    return [
        parity(*RUN, "--shard", f"{i}/4", "--jobs", 1).out / "report.json" for i in (1, 2, 3, 4)
    ]


def without_timings(report):
    return report | {"results": [result | {"seconds": 0} for result in report["results"]]}


def test_four_merged_shards_equal_one_whole_run(parity, shards):
    whole = parity(*RUN, "--jobs", 3)
    merged = parity("merge", *reversed(shards))
    assert merged.status == whole.status == 1
    assert len(whole.results) > 400
    assert without_timings(merged.report) == without_timings(whole.report)
    for name in ("matrix.md", "matrix.csv", "summary.md"):
        assert (merged.out / name).read_text() == (whole.out / name).read_text()


def test_a_shard_says_that_it_is_one(shards):
    assert "only shard 2 of 4" in shards[1].with_name("matrix.md").read_text()


def test_a_shard_may_have_no_case(parity):
    parts = [parity(*ONE, "--shard", shard) for shard in ("1/2", "2/2")]
    assert [(part.status, len(part.results)) for part in parts] == [(0, 1), (0, 0)]
    merged = parity("merge", *(part.out for part in parts))
    assert (merged.status, merged.result["verdict"]) == (0, "pass")


def refusal(parity, *reports):
    run = parity("merge", *reports)
    assert run.status == 2
    assert not run.out.exists()
    return run.stderr


def test_missing_repeated_and_mismatched_shards_are_refused(parity, shards):
    assert "missing 2 shards: 2/4, 4/4" in refusal(parity, shards[0], shards[2])
    assert "shard 2/4 is repeated" in refusal(parity, *shards, shards[1])
    other = parity(*RUN, "--filter", "*test_neg", "--shard", "4/4")
    assert "differ in their cases" in refusal(parity, *shards[:3], other.out)


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (lambda report: report.update(complete=False), "incomplete"),
        (lambda report: report.update(schema=2), "schema 2"),
        (lambda report: report.update(shard={"index": 5, "count": 4}), "no shard 5/4"),
        (lambda report: report["results"].pop(), "do not hold"),
        (lambda report: report["results"].append(report["results"][0]), "two results"),
    ],
)
def test_a_damaged_shard_is_refused(parity, tmp_path, shards, edit, named):
    report = json.loads(shards[3].read_text())
    edit(report)
    (tmp_path / "last.json").write_text(json.dumps(report))
    assert named in refusal(parity, *shards[:3], "last.json")


def test_runs_from_two_devices_are_both_kept(parity, tmp_path):
    for device in ("A", "B"):
        report = parity(*ONE).report
        report["backends"][0]["device"] = device
        (tmp_path / device).write_text(json.dumps(report))
    merged = parity("merge", "A", "B")
    assert (merged.status, list(merged.by("backend"))) == (0, ["cpu@A", "cpu@B"])
    assert "| op | cpu\\@A | cpu\\@B |" in (merged.out / "matrix.md").read_text()
    assert parity("merge", merged.out).report == merged.report


def test_a_failure_with_no_standing_is_unexpected(parity, tmp_path):
    result = {"case": "c", "backend": "b", "verdict": "crash"}
    (tmp_path / "bare.json").write_text(json.dumps({"schema": 1, "results": [result]}))
    merged = parity("merge", "bare.json")
    assert (merged.status, merged.result["standing"]) == (1, "unexpected")
