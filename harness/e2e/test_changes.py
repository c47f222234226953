"""What changed between two reports."""

import json

import pytest


@pytest.fixture
def changes(parity, tmp_path):
    """Compares two copies of a real report, each with some fields of its first result replaced."""
    cases = ["onnx/node/test_abs", "onnx/node/test_neg"]
    text = json.dumps(parity("run", *cases, "--backend", "cpu").report)

    def compare(old, new, *more, edit=lambda report: None):
        for name, fields in (("old", old), ("new", new)):
            report = json.loads(text)
            report["results"][0].update(fields)
            if name == "new":
                edit(report)
            (tmp_path / f"{name}.json").write_text(json.dumps(report))
        return parity("changes", "old.json", "new.json", *more)

    return compare


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ({}, {"verdict": "mismatch", "cause": "value"}),
        ({}, {"verdict": "unsupported", "standing": "known-failure"}),
        ({}, {"verdict": "unverified"}),
        ({}, {"parity": "differ"}),
        ({"gradient": "pass"}, {"gradient": "mismatch"}),
    ],
)
def test_a_regression_exits_1_and_its_reverse_is_a_fix(changes, good, bad):
    worse = changes(good, bad)
    assert worse.status == 1
    assert "Regressions (1)\n  onnx/node/test_abs  cpu" in worse.stdout
    better = changes(bad, good)
    assert better.status == 0
    assert "Fixes (1)" in better.stdout


@pytest.mark.parametrize(("message", "status"), [("bad shape 4", 0), ("out of memory", 1)])
def test_a_known_error_that_turns_into_another_is_a_regression(changes, message, status):
    known = {"verdict": "error", "standing": "known-failure", "message": "bad shape 3"}
    assert changes(known, {**known, "standing": "unexpected", "message": message}).status == status


def test_no_change_exits_0(changes):
    assert changes({"verdict": "crash"}, {"verdict": "crash"}).status == 0


def test_missing_cases_storage_and_grown_errors_are_listed(changes):
    def edit(report):
        report["results"].pop()
        report["backends"][0]["storage"]["int64"] = "int32"

    run = changes({"error_ratio": 0.01}, {"error_ratio": 0.8}, edit=edit)
    assert run.status == 1
    assert changes({}, {}, "--allow-missing", edit=edit).status == 0
    assert "onnx/node/test_neg  cpu  was pass" in run.stdout
    assert "int64 stored as i64 -> i32" in run.stdout
    assert "1% -> 80% of the tolerance" in run.stdout


def test_markdown_keeps_a_message_as_text(changes):
    run = changes({}, {"verdict": "error", "message": "a | <b>\n@c"}, "--format", "markdown")
    assert r"a \| \<b\>\\x0a\@c |" in run.stdout


def test_reports_with_nothing_in_common_exit_2(changes):
    assert changes({}, {}, edit=lambda report: report["results"].clear()).status == 2


def test_a_run_s_folder_stands_for_its_report(parity):
    folder = parity("run", "onnx/node/test_abs", "--backend", "cpu").out
    assert parity("changes", folder, folder).status == 0


@pytest.mark.parametrize("side", ["old.json", "new.json"])
def test_an_incomplete_report_exits_2(changes, parity, tmp_path, side):
    assert changes({}, {}).status == 0
    report = json.loads((tmp_path / side).read_text())
    (tmp_path / side).write_text(json.dumps(report | {"complete": False}))
    refused = parity("changes", "old.json", "new.json")
    assert (refused.status, f'"{side}" is incomplete' in refused.stderr) == (2, True)


@pytest.mark.parametrize(("standing", "status"), [("unexpected", 1), ("known-failure", 0)])
def test_a_new_case_that_fails_is_a_regression_unless_it_is_known(changes, standing, status):
    def edit(report):
        new = {"case": "new", "verdict": "error", "standing": standing}
        report["results"].append(report["results"][0] | new)

    assert changes({}, {}, edit=edit).status == status


def test_a_gradient_that_is_no_longer_checked_is_missing(changes):
    assert changes({"gradient": "pass"}, {}).status == 1
