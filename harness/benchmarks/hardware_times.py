"""The parts that need a GPU, or many cores."""

import os
from pathlib import Path

import workloads
from measure import OFFICIAL_SUITE, Ratio, bench, parity_cost, print_row, start_table

CUDA = "onnxruntime-cuda"
WITHOUT_TF32 = f"--backend-option={CUDA}.provider_options.use_tf32=0"


def time_gpu(scratch: Path) -> list[Ratio]:
    models = {
        "ResNet-50": workloads.with_stored_weights(
            workloads.LIGHT / "light_resnet50.onnx", scratch
        ),
        "BERT-base, 128 tokens": workloads.bert(scratch),
    }
    start_table("A steady run in f32, in ms", "`vulkan`", f"`{CUDA}`", "Times its time")
    ratios = []
    for name, model in models.items():
        rounds = [
            (
                bench(model, "vulkan", "--require-gpu", repeat=50).steady,
                bench(model, CUDA, WITHOUT_TF32, repeat=50).steady,
            )
            for _ in range(2)
        ]
        ours, peer = map(min, *rounds)
        print_row([name, f"{ours:.2f}", f"{peer:.2f}", f"{ours / peer:.2f}"])
        ratios.append(Ratio(f"{name} on a GPU", "The CUDA provider", ours / peer))
    return ratios


def time_workers() -> None:
    cores = len(os.sched_getaffinity(0))
    counts = [count for count in (1, 2, 4, 8) if count < cores]
    headings = (f"`--jobs {count}`" for count in counts)
    start_table("The official suite, in seconds", *headings, f"The default, on {cores} cores")
    for backend in ("cpu", "vulkan"):
        choices = [*([f"--jobs={count}"] for count in counts), []]
        costs = (
            parity_cost("run", OFFICIAL_SUITE, f"--backend={backend}", *jobs, runs=5)
            for jobs in choices
        )
        print_row([f"`{backend}`", *(f"{cost.seconds:.2f}" for cost in costs)])
