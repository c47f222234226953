"""Times onnx-parity beside its peers, and prints Markdown tables."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import workloads
from measure import BUILD, OFFICIAL_SUITE, bench, cost_of, parity_cost, print_row, start_table
from workloads import LIGHT

# ONNX's own runner on the cases that ONNX has today, but for those that download a model.
PYTHON_RUNNER = """
import unittest, onnx.backend.test, onnxruntime.backend
groups = onnx.backend.test.BackendTest(onnxruntime.backend).test_cases
suite = unittest.TestSuite(
    group(name)
    for title, group in groups.items() if "RealModel" not in title
    for name in dir(group) if name.startswith("test_") and name.endswith("_cpu")
)
assert suite.run(unittest.TestResult()).testsRun > 2200
"""


def time_suite() -> None:
    peer = cost_of(sys.executable, "-c", PYTHON_RUNNER, runs=5).seconds
    start_table("Official suite on", "Seconds", "Times the Python runner's speed")
    print_row(["ONNX's Python runner with ONNX Runtime", f"{peer:.2f}", "1"])
    for backend in ("cpu", "vulkan", "onnxruntime"):
        # ONNX Runtime's known failures vary with the machine, so status 1 is a whole run too.
        cost = parity_cost("run", OFFICIAL_SUITE, "--backend", backend, runs=5, statuses=(0, 1))
        print_row([f"`{backend}`", f"{cost.seconds:.2f}", f"{peer / cost.seconds:.1f}"])


def time_models(title: str, obtain: Callable[[Path], Path], others: list[Path]) -> None:
    start_table(
        title, "Load and first run, `cpu`", "`onnxruntime`", "Steady, `cpu`", "`onnxruntime`"
    )
    rows: list[list[float]] = []

    def show(label: str, values: list[float]) -> None:
        print_row([label, *(f"{value:.1f}" for value in values)])

    def show_means(label: str) -> None:
        show(label, [statistics.geometric_mean(column) for column in zip(*rows, strict=True)])

    def add(model: Path) -> None:
        ours, peer = bench(model, "cpu"), bench(model, "onnxruntime")
        rows.append([ours.start, peer.start, ours.steady, peer.steady])
        show(model.stem.removeprefix("light_"), rows[-1])

    for light in sorted(LIGHT.glob("*.onnx")):
        add(obtain(light))
    show_means("Geometric mean of the nine")
    for model in others:
        add(model)
    if others:
        show_means("Geometric mean of all")


def time_comparator() -> None:
    program = BUILD / "harness" / "compare" / "compare_benchmark"
    seconds, kibibytes = map(float, subprocess.check_output(program).split())
    want = np.arange(1, (64 << 20) + 1).astype(np.float32)
    got = want * np.float32(1.00002)
    peer = min(
        timeit.repeat(lambda: np.testing.assert_allclose(got, want, 1e-3, 1e-7), repeat=3, number=1)
    )
    start_table("Two 256 MiB tensors", "ms", "Times NumPy's speed", "Extra memory")
    print_row(["`numpy.testing.assert_allclose`", f"{peer * 1000:.0f}", "1", ""])
    print_row(
        ["The comparator", f"{seconds * 1000:.0f}", f"{peer / seconds:.1f}", f"{kibibytes:.0f} KiB"]
    )


def time_protocol(scratch: Path) -> None:
    count = 2_000
    cases = workloads.copies_of_a_case(scratch, count)
    start_table(f"{count:,} small cases, in one worker", "Seconds", "ms a case, over `cpu` alone")
    alone = parity_cost("run", cases, "--backend", "cpu", "--jobs", "1").seconds
    print_row(["`cpu` alone", f"{alone:.2f}", ""])
    for label, backend in (
        ("The plugin `onnxruntime`", "onnxruntime"),
        ("`rten`, on `exec:`", "rten"),
    ):
        seconds = parity_cost("run", cases, "--backend", backend, "--jobs", "1").seconds
        print_row([label, f"{seconds:.2f}", f"{(seconds - alone) / count * 1000:.2f}"])


def time_vulkan(scratch: Path) -> None:
    start_table("Steady on `vulkan`", "Baseline, ms", "Tiled, ms", "Times faster")
    for label, model in (
        ("1024-cubed matmul", workloads.square_product(scratch, 1024)),
        ("ResNet-50", LIGHT / "light_resnet50.onnx"),
    ):
        plain = bench(model, "vulkan", "--backend-option=vulkan.tiles=0", repeat=3).steady
        tiled = bench(model, "vulkan", repeat=3).steady
        print_row([label, f"{plain:.0f}", f"{tiled:.0f}", f"{plain / tiled:.1f}"])


def time_triage(scratch: Path) -> None:
    model = workloads.with_stored_weights(LIGHT / "light_resnet50.onnx", scratch)
    start_table("ResNet-50 on", "`run`, s", "`triage`, s", "Times the run")
    for backend in ("cpu", "vulkan"):
        run, triage = (
            parity_cost(name, model, "--backend", backend).seconds for name in ("run", "triage")
        )
        print_row([f"`{backend}`", f"{run:.2f}", f"{triage:.2f}", f"{triage / run:.1f}"])


def measure_growth(scratch: Path) -> None:
    start_table(
        "`run` on `cpu` and `vulkan`",
        "Seconds",
        "With ten times as many",
        "Peak MiB",
        "With ten times as many",
    )
    sizes: list[tuple[str, int, Callable[[int], Path]]] = [
        ("cases", 2_000, lambda count: workloads.copies_of_a_case(scratch, count)),
        ("nodes", 2_000, lambda count: workloads.chain(scratch, count, 16)),
        ("elements", 2_000_000, lambda count: workloads.chain(scratch, 4, count)),
    ]
    for unit, count, make in sizes:
        few, many = (
            parity_cost("run", make(n), "--backend", "cpu", "--backend", "vulkan")
            for n in (count, 10 * count)
        )
        print_row(
            [
                f"{count:,} {unit}",
                f"{few.seconds:.2f}",
                f"{many.seconds:.2f}",
                f"{few.mebibytes:.0f}",
                f"{many.mebibytes:.0f}",
            ]
        )

    model = workloads.with_stored_weights(LIGHT / "light_vgg19.onnx", scratch)
    weights = model.stat().st_size / 2**20
    start_table(f"VGG-19, with {weights:.0f} MiB of weights", "Peak MiB", "Times the weights")
    for backend in ("cpu", "vulkan"):
        peak = parity_cost("run", model, "--backend", backend, runs=1).mebibytes
        print_row([f"`run` on `{backend}`", f"{peak:.0f}", f"{peak / weights:.2f}"])
    copies = [scratch / f"vgg19_{number}.onnx" for number in range(10)]
    for copy in copies:
        copy.hardlink_to(model)
    peak = parity_cost("run", *copies, "--backend", "cpu", "--jobs", "1", runs=1).mebibytes
    print_row(["Ten of them in one `cpu` worker", f"{peak:.0f}", f"{peak / weights:.2f}"])


def main(scratch: Path) -> None:
    parts: dict[str, Callable[[], None]] = {
        "suite": time_suite,
        "models": lambda: time_models("Model, in ms", lambda light: light, arguments.model),
        "weights": lambda: time_models(
            "With stored weights, in ms",
            lambda light: workloads.with_stored_weights(light, scratch),
            arguments.model,
        ),
        "comparator": time_comparator,
        "protocol": lambda: time_protocol(scratch),
        "vulkan": lambda: time_vulkan(scratch),
        "triage": lambda: time_triage(scratch),
        "growth": lambda: measure_growth(scratch),
    }
    parser = argparse.ArgumentParser(prog="ci/benchmark", description=__doc__)
    parser.add_argument("model", type=Path, nargs="*", help="more models to time")
    parser.add_argument("--only", choices=parts, action="append", help="one part; repeats")
    arguments = parser.parse_args()
    for name in arguments.only or parts:
        parts[name]()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
