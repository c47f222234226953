"""Times onnx-parity beside its peers, and prints Markdown tables."""

import argparse
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import command_times
import hardware_times
import numpy as np
import peer_times
import verdict_times
import workloads
from measure import BUILD, Ratio, parity_cost, print_row, start_table
from workloads import LIGHT


def time_comparator() -> None:
    program = BUILD / "harness" / "judge" / "elements" / "compare_benchmark"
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
    parts: dict[str, Callable[[], list[Ratio] | None]] = {
        "suite": peer_times.time_suite,
        "workers": hardware_times.time_workers,
        "weights": lambda: peer_times.time_cnns(scratch),
        "models": lambda: peer_times.time_transformers(arguments.model),
        "vulkan": lambda: peer_times.time_vulkan(scratch),
        "triage": lambda: peer_times.time_triage(scratch),
        "verdicts": lambda: verdict_times.time_verdicts(scratch),
        "commands": lambda: command_times.time_commands(scratch),
        "scaling": lambda: command_times.measure_command_growth(scratch),
        "comparator": time_comparator,
        "protocol": lambda: time_protocol(scratch),
        "growth": lambda: measure_growth(scratch),
    }
    usual = list(parts)
    parts["gpu"] = lambda: hardware_times.time_gpu(scratch)
    parser = argparse.ArgumentParser(prog="ci/benchmark", description=__doc__)
    parser.add_argument("model", type=Path, nargs="*", help="more models to time")
    parser.add_argument(
        "--only", choices=parts, action="append", help="one part; repeats. Default: all but gpu"
    )
    arguments = parser.parse_args()
    ratios = [ratio for name in arguments.only or usual for ratio in parts[name]() or []]
    if ratios:
        start_table("Work", "Peer", "Times its time", "Times its speed")
    for ratio in ratios:
        print_row(ratio.row())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
