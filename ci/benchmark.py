"""Times onnx-parity beside its peers, and prints Markdown tables."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"
PROGRAM = BUILD / "bin" / "onnx-parity"
OFFICIAL_SUITE = BUILD / "share" / "onnx-parity" / "onnx"
RUNS = 3

# ONNX's own runner on the same 1,905 cases. It leaves out the ones that download a model.
PYTHON_RUNNER = """
import unittest, onnx.backend.test, onnxruntime.backend
groups = onnx.backend.test.BackendTest(onnxruntime.backend).test_cases
suite = unittest.TestSuite(
    group(name)
    for title, group in groups.items() if "RealModel" not in title
    for name in dir(group) if name.startswith("test_") and name.endswith("_cpu")
)
assert suite.run(unittest.TestResult()).testsRun == 1905
"""


def best_seconds(command: list[str | Path], statuses: tuple[int, ...] = (0,)) -> float:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        finished = subprocess.run(command, capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        if finished.returncode not in statuses:
            sys.exit(finished.stderr[-2000:])
    return min(times)


def time_suite() -> None:
    peer = best_seconds([sys.executable, "-c", PYTHON_RUNNER])
    print("| Official suite on | Seconds | Times the Python runner's speed |\n|---|---|---|")
    print(f"| ONNX's Python runner with ONNX Runtime | {peer:.2f} | 1 |")
    with tempfile.TemporaryDirectory() as out:
        for backend in ("cpu", "vulkan", "onnxruntime"):
            # ONNX Runtime's known failures vary with the machine, so status 1 is a whole run too.
            command: list[str | Path] = [PROGRAM, "run", OFFICIAL_SUITE, "--backend", backend]
            seconds = best_seconds([*command, "--out", out], statuses=(0, 1))
            print(f"| `{backend}` | {seconds:.2f} | {peer / seconds:.1f} |")


def bench(model: Path, backend: str) -> tuple[float, float]:
    """Milliseconds to load and run once, and for a later run."""
    command: list[str | Path] = [PROGRAM, "bench", model, "--backend", backend, "--repeat", "5"]
    row = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[1]
    load, first, steady = map(float, row.split()[:3])
    return load + first, steady


def time_models(models: list[Path]) -> None:
    print("| Model | Load and first run, `cpu` | `onnxruntime` | Steady, `cpu` | `onnxruntime` |")
    print("|---|---|---|---|---|")
    rows = []
    for model in models:
        ours, peer = bench(model, "cpu"), bench(model, "onnxruntime")
        rows.append((ours[0], peer[0], ours[1], peer[1]))
        print(f"| {model.stem} |", *(f"{value:.1f} ms |" for value in rows[-1]))
    means = map(statistics.geometric_mean, zip(*rows, strict=True))
    print("| Geometric mean |", *(f"{value:.1f} ms |" for value in means))


if __name__ == "__main__":
    time_suite()
    print()
    time_models([*sorted((OFFICIAL_SUITE / "light").glob("*.onnx")), *map(Path, sys.argv[1:])])
