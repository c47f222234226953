"""`assert_parity`: one run, and a triage of whatever fails."""

from __future__ import annotations

import shutil
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ._commands import Data, Expected, Job, Model, job_for
from ._options import JudgingOptions, Texts, values_of
from ._program import CannotRun
from ._report import ParityError, Report, Result

if TYPE_CHECKING:
    from typing_extensions import Unpack


def options_for(name: str, report: Report, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the run, without any that name another backend under test."""
    specs = {backend["name"]: backend["spec"] for backend in report.data["backends"]}
    reference = options.get("reference", "cpu")
    others = [other for other in specs if other not in (name, reference)]
    own = {**options, "backend": name if name == specs[name] else f"{name}={specs[name]}"}
    for key, mark in (("backend_option", "."), ("precision", "=")):
        foreign = tuple(other + mark for other in others)
        texts = values_of(options.get(key) or ())
        own[key] = [text for text in texts if not text.startswith(foreign)] or None
    return own


def explained(result: Result, job: Job, report: Report, options: Mapping[str, Any]) -> str:
    if (
        result.node is None
        and result.cause != "export"
        and result.verdict in ("mismatch", "error", "crash")
    ):
        part = f"triage_{report.results.index(result)}"
        try:
            triaged = job.start("triage", options_for(result.backend, report, options), part)
        except CannotRun as error:
            return f"{result.failure}\n      {error}\nReport: {report.page}"
        if triaged.failures and triaged.failures[0].node:
            return f"{triaged.failures[0].failure}\nReport: {triaged.page}"
    return f"{result.failure}\nReport: {report.page}"


def assert_parity(
    model: Model,
    inputs: Data = None,
    expected: Expected = None,
    *,
    backends: Texts = "onnxruntime",
    **options: Unpack[JudgingOptions],
) -> None:
    """Raises ParityError unless each backend gives `expected`, or else what the reference gives.

    The tolerance is computed from the model. A run that compares nothing fails too.
    """
    __tracebackhide__ = True
    with job_for([model], inputs, expected, options) as job:
        report = job.start("run", {"backends": backends, **options})
        if report.failures:
            raise ParityError(
                "\n\n".join(explained(it, job, report, options) for it in report.failures)
            )
    report.check()
    for result in report.results:
        notes = [result.message] if result.data.get("doubt") == "random" else []
        for note in notes + result.data.get("warnings", []):
            warnings.warn(f"{result.backend}: {note}", stacklevel=2)
    if "out" not in options:
        shutil.rmtree(job.folder)
