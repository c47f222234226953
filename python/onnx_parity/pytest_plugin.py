"""Turns each `suite(...)` into one test for each case, from one run of the program."""

import fcntl
import hashlib
import os
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import pytest

from ._program import CannotRun, call, turn_at
from ._report import ParityError, Report, Result, printable, read_report
from ._suite import Suite

CASE_COUNTS = pytest.StashKey[dict[Suite, int]]()
REPORT_FOLDER = "onnx_parity_report"


def suite_of(function: object) -> Suite | None:
    return getattr(function, "onnx_parity_suite", None)


def case_of(item: Any) -> str:
    return str(item.callspec.params["onnx_parity_check"])


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    suite = suite_of(metafunc.function)
    if suite is None:
        return
    try:
        ids = suite.case_ids()
    except CannotRun as error:
        raise pytest.Collector.CollectError(str(error)) from None
    metafunc.config.stash.setdefault(CASE_COUNTS, {})[suite] = len(ids)
    metafunc.parametrize("onnx_parity_check", ids, indirect=True)


class Runs:
    """Runs each suite when its first test needs it. pytest-xdist's workers share that one run."""

    def __init__(self, session: pytest.Session, base: Path) -> None:
        self.session = session
        worker = getattr(session.config, "workerinput", None)
        self.shared = base.parent / f"onnx-parity-{worker['testrunuid']}" if worker else base
        self.reports: dict[Suite, Report | CannotRun] = {}
        self.results: dict[Suite, dict[str, Result]] = {}
        self.stale: list[str] = []

    def report(self, suite: Suite) -> Report:
        if suite not in self.reports:
            try:
                report = self.reports[suite] = self.run_once(suite)
                self.results[suite] = {printable(it.case): it for it in report.results}
            except CannotRun as error:
                self.reports[suite] = error
        known = self.reports[suite]
        if isinstance(known, CannotRun):
            raise pytest.fail.Exception(str(known), pytrace=False)
        return known

    def run_once(self, suite: Suite) -> Report:
        items = [it for it in self.session.items if suite_of(getattr(it, "function", 0)) is suite]
        chosen = sorted(set(map(case_of, items)))
        is_whole = len(chosen) == self.session.config.stash[CASE_COUNTS][suite]
        name = hashlib.sha256(min(it.nodeid for it in items).encode()).hexdigest()[:8]
        given = suite.options.get("out")
        out = suite.folder / given if isinstance(given, str | os.PathLike) else self.shared / name
        self.shared.mkdir(exist_ok=True)
        # Another suite may have the same `out`, so the other workers get a copy of the report.
        with (self.shared / f"{name}.pickle").open("a+b") as record:
            fcntl.flock(record, fcntl.LOCK_EX)
            record.seek(0)
            if copy := record.read():
                return cast(Report, pickle.loads(copy))
            with turn_at(out):
                report = read_report(
                    out, call(suite.words(None if is_whole else chosen, out), suite.folder)
                )
            pickle.dump(report, record)
        self.stale += [
            f"{entry['file']} lists {printable(entry['case'])}, and there is no such case"
            for entry in report.data.get("stale_entries", [])
        ]
        return report


@pytest.fixture(scope="session")
def onnx_parity_runs(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Runs]:
    runs = Runs(request.session, tmp_path_factory.getbasetemp())
    yield runs
    if runs.stale:
        pytest.fail("\n".join(["Stale known failures:", *runs.stale]), pytrace=False)


@pytest.fixture
def onnx_parity_check(request: pytest.FixtureRequest, onnx_parity_runs: Runs) -> Callable[[], None]:
    suite = suite_of(request.function)
    assert suite is not None, "this fixture is for the tests that onnx_parity.suite makes"
    report = onnx_parity_runs.report(suite)
    result = onnx_parity_runs.results[suite].get(request.param)
    if result is None:
        pytest.fail(f"{report.page} has no result for {request.param}", pytrace=False)
    request.node.user_properties.append((REPORT_FOLDER, str(report.folder)))
    if result.standing in ("known-failure", "unexpected-pass"):
        reason = printable(result.reason)
        request.applymarker(pytest.mark.xfail(reason=reason, raises=ParityError, strict=True))
    elif result.ok and result.verdict != "pass":
        pytest.skip(printable(f"{result.verdict}: {result.message}"))

    def check() -> None:
        __tracebackhide__ = True
        if result.standing == "known-failure":
            raise ParityError(printable(result.message))
        # An unexpected pass returns, and its strict mark fails it.
        if result.standing not in ("clean", "unexpected-pass"):
            pytest.fail(f"{result.failure}\nReport: {report.page}", pytrace=False)

    return check


def pytest_terminal_summary(terminalreporter: Any) -> None:
    folders = {
        value
        for reports in terminalreporter.stats.values()
        for report in reports
        for key, value in getattr(report, "user_properties", ())
        if key == REPORT_FOLDER
    }
    for folder in sorted(folders):
        terminalreporter.write_line(f"onnx-parity's reports are in {folder}")
