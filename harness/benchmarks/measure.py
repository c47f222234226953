"""Timing the program, and printing tables."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

BUILD = Path(os.environ.get("ONNX_PARITY_BUILD", Path(__file__).resolve().parents[2] / "build"))
PROGRAM = BUILD / "bin" / "onnx-parity"
OFFICIAL_SUITE = BUILD / "share" / "onnx-parity" / "onnx"

Word = str | Path

# A child's peak memory starts at its parent's, so a small process of its own does the starting.
STOPWATCH = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_maxrss / 1024)
"""


def cached(name: str) -> str:
    """One of the build's CMake variables."""
    lines = (BUILD / "CMakeCache.txt").read_text().splitlines()
    return next(line.partition("=")[2] for line in lines if line.startswith(f"{name}:"))


class Cost(NamedTuple):
    seconds: float
    mebibytes: float  # The peak of the largest process.


def cost_of(*command: Word, runs: int = 3, statuses: tuple[int, ...] = (0,)) -> Cost:
    """That of the fastest run."""
    costs = []
    for _ in range(runs):
        timed = [sys.executable, "-S", "-c", STOPWATCH, *command]
        finished = subprocess.run(timed, capture_output=True, text=True, check=True)
        status, seconds, mebibytes = finished.stdout.split()
        if int(status) not in statuses:
            sys.exit(finished.stderr[-2000:])
        costs.append(Cost(float(seconds), float(mebibytes)))
    return min(costs)


def parity_cost(*arguments: Word, runs: int = 3, statuses: tuple[int, ...] = (0,)) -> Cost:
    with tempfile.TemporaryDirectory() as out:
        return cost_of(PROGRAM, *arguments, "--out", out, runs=runs, statuses=statuses)


class Timings(NamedTuple):
    """In milliseconds."""

    start: float  # Loading and the first run.
    steady: float


def bench(model: Path, backend: str, *options: str, repeat: int = 15) -> Timings:
    command: list[Word] = [PROGRAM, "bench", model, "--backend", backend, "--repeat", str(repeat)]
    finished = subprocess.run([*command, *options], capture_output=True, text=True, check=True)
    load, first, steady = map(float, finished.stdout.splitlines()[1].split()[:3])
    return Timings(load + first, steady)


class Ratio(NamedTuple):
    work: str
    peer: str
    share: float  # Of the peer's time.

    def row(self) -> list[str]:
        return [self.work, self.peer, f"{self.share:.3g}", f"{1 / self.share:.3g}"]


def print_row(cells: Iterable[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def start_table(*headings: str) -> None:
    print()
    print_row(headings)
    print("|---" * len(headings) + "|")
