"""Runs `onnx-parity compare`, and reads its report."""

import json
import shlex
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import PROGRAM, Word


@dataclass
class Answer:
    command: str
    seconds: float
    result: dict[str, Any]

    @property
    def verdict(self) -> str:
        cause = self.result.get("cause")
        return f"{self.result['verdict']}, {cause}" if cause else str(self.result["verdict"])

    @property
    def passed(self) -> bool:
        return bool(self.result["verdict"] == "pass")

    @property
    def node(self) -> str:
        return str((self.result.get("node") or {}).get("name", ""))

    def part(self, key: str) -> Any:
        """Of the comparison, which a run that ended in an error does not have."""
        return (self.result.get("comparison") or {}).get(key)

    def lowest(self, measure: str) -> float:
        """Among the outputs."""
        values = [output["closeness"].get(measure) for output in self.part("outputs") or []]
        return min((float(value) for value in values if value is not None), default=float("nan"))


def compare(a: Path, b: Path, inputs: Path, out: Path, *options: str) -> Answer:
    """A crash is an answer too, so that the other cases are still measured."""
    shutil.rmtree(out, ignore_errors=True)
    command: list[Word] = [PROGRAM, "compare", a, b, "--input", inputs, "--out", out, *options]
    start = time.perf_counter()
    finished = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if finished.returncode in (0, 1) and (out / "report.json").exists():
        (result,) = json.loads((out / "report.json").read_text())["results"]
    else:
        result = {"verdict": f"exit {finished.returncode}", "message": finished.stderr[-500:]}
    return Answer(shlex.join(map(str, command)), seconds, result)
