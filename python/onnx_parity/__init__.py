"""Runs the onnx-parity program, and reads its reports. No native code enters this process."""

from ._assertion import assert_parity
from ._commands import compare, hunt, run, triage
from ._export import ExportError, check_export
from ._program import CannotRun
from ._report import Node, ParityError, Report, Result
from ._suite import suite

__all__ = [
    "CannotRun",
    "ExportError",
    "Node",
    "ParityError",
    "Report",
    "Result",
    "assert_parity",
    "check_export",
    "compare",
    "hunt",
    "run",
    "suite",
    "triage",
]
