"""The parts that time onnx-parity beside a peer. Each prints its table, and returns its ratios."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import peer_reducer
import workloads
from measure import (
    OFFICIAL_SUITE,
    PROGRAM,
    Ratio,
    Timings,
    bench,
    cached,
    cost_of,
    parity_cost,
    print_row,
    start_table,
)
from members import MINILM, Export
from sources import model_of
from workloads import LIGHT

HERE = Path(__file__).resolve().parent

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

# The same runner, with the time that it takes to build its cases left out.
STORED_CASES_RUNNER = (
    PYTHON_RUNNER.replace(
        "assert suite.run", "import time; start = time.perf_counter()\nassert suite.run"
    )
    + "print(time.perf_counter() - start)"
)


def time_suite() -> list[Ratio]:
    peer = cost_of(sys.executable, "-c", PYTHON_RUNNER, runs=5).seconds
    start_table("Official suite on", "Seconds")
    print_row(["ONNX's Python runner with ONNX Runtime", f"{peer:.2f}"])
    built = [sys.executable, "-c", STORED_CASES_RUNNER]
    running = min(
        float(subprocess.check_output(built, stderr=subprocess.DEVNULL).split()[-1])
        for _ in range(3)
    )
    print_row(["The same, once it has started and built its cases", f"{running:.2f}"])
    ratios = []
    for backend in ("cpu", "vulkan", "onnxruntime"):
        # ONNX Runtime's known failures vary with the machine, so status 1 is a whole run too.
        cost = parity_cost("run", OFFICIAL_SUITE, "--backend", backend, runs=5, statuses=(0, 1))
        print_row([f"`{backend}`", f"{cost.seconds:.2f}"])
        work = f"The official suite on `{backend}`"
        ratios.append(Ratio(work, "ONNX's runner", cost.seconds / peer))
        ratios.append(Ratio(work, "ONNX's runner, with its cases built", cost.seconds / running))
    return ratios


class Workload(NamedTuple):
    name: str
    model: Path
    dims: tuple[str, ...] = ()


def shares_of_onnxruntime(title: str, models: Iterable[Workload]) -> dict[str, Timings]:
    start_table(
        title, "Load and first run, `cpu`", "`onnxruntime`", "Steady, `cpu`", "`onnxruntime`"
    )
    shares = {}
    for name, model, dims in models:
        options = [f"--dim={dim}" for dim in dims]
        # In turns, so that a slow spell of the machine meets both.
        rounds = [
            [*bench(model, "cpu", *options), *bench(model, "onnxruntime", *options)]
            for _ in range(3)
        ]
        start, steady, peer_start, peer_steady = map(min, *rounds)
        print_row([name, *(f"{ms:.1f}" for ms in (start, peer_start, steady, peer_steady))])
        shares[name] = Timings(start / peer_start, steady / peer_steady)
    return shares


def time_cnns(scratch: Path) -> list[Ratio]:
    stored = (workloads.with_stored_weights(path, scratch) for path in sorted(LIGHT.glob("*.onnx")))
    shares = shares_of_onnxruntime("CNN, in ms", (Workload(path.stem, path) for path in stored))
    starts, steadies = zip(*shares.values(), strict=True)
    return [
        Ratio("Nine CNNs, steady", "ONNX Runtime", statistics.geometric_mean(steadies)),
        Ratio("The worst of them", "ONNX Runtime", max(steadies)),
        Ratio("Nine CNNs, load and first run", "ONNX Runtime", statistics.geometric_mean(starts)),
    ]


def time_transformers(others: list[Path]) -> list[Ratio]:
    step = ("sequence_length=1", "past_sequence_length=128")
    models = [
        Workload("MiniLM, 16 tokens", model_of(MINILM), ("sequence_length=16",)),
        Workload("MiniLM, 256 tokens", model_of(MINILM), ("sequence_length=256",)),
        Workload("A step of SmolLM2, f32", model_of(Export("smollm2")), step),
        Workload("A step of SmolLM2, q4", model_of(Export("smollm2_q4")), step),
        *(Workload(path.stem, path) for path in others),
    ]
    shares = shares_of_onnxruntime("Model, in ms", models)
    return [Ratio(name, "ONNX Runtime", share.steady) for name, share in shares.items()]


def time_vulkan(scratch: Path) -> list[Ratio]:
    resnet = workloads.with_stored_weights(LIGHT / "light_resnet50.onnx", scratch)
    driver = Path(cached("LAVAPIPE_MANIFEST"))
    os.environ["VK_DRIVER_FILES"] = str(driver)
    loader = {"LD_LIBRARY_PATH": str(Path(cached("Vulkan_LIBRARY")).parent)}
    ncnn = [sys.executable, str(HERE / "peer_ncnn.py"), str(resnet)]
    rounds = [
        (
            bench(resnet, "vulkan", repeat=5).steady,
            float(subprocess.check_output(ncnn, env=os.environ | loader, stderr=subprocess.PIPE)),
        )
        for _ in range(3)
    ]
    ours, peer = map(min, *rounds)
    plain = bench(resnet, "vulkan", "--backend-option=vulkan.tiles=0", repeat=1).steady
    start_table("ResNet-50 on lavapipe, steady", "ms")
    for label, ms in (("`vulkan`", ours), ("`vulkan` with `tiles=0`", plain), ("ncnn", peer)):
        print_row([label, f"{ms:.0f}"])
    return [Ratio("ResNet-50 on lavapipe, steady", "ncnn", ours / peer)]


def triage_of_fault(workload: Workload, node: str, out: Path) -> float:
    options = [f"--dim={dim}" for dim in workload.dims]
    options += [f"--backend-option=faulty.{pair}" for pair in (f"node={node}", "fault=gross")]
    command = ["triage", "--backend=faulty=python:planted_fault", f"--out={out}", *options]
    seconds = cost_of(PROGRAM, *command, workload.model, statuses=(1,)).seconds
    (result,) = json.loads((out / "report.json").read_text())["results"]
    if node not in workloads.outputs_of_first_node(Path(result["repro"]) / "model.onnx"):
        sys.exit(f"triage missed {node}: {result['message']}")
    return seconds


def time_triage(scratch: Path) -> list[Ratio]:
    resnet = workloads.with_stored_weights(LIGHT / "light_resnet50.onnx", scratch)
    tokens = [f"{name}:[1,16]" for name in ("input_ids", "attention_mask", "token_type_ids")]
    faults = [
        (Workload("ResNet-50", resnet), [], "r83"),
        (
            Workload("MiniLM", model_of(MINILM), ("sequence_length=16",)),
            tokens,
            "/encoder/layer.3/attention/self/Softmax_output_0",
        ),
    ]
    start_table("A planted fault in", "`triage`, s", "Polygraphy, s", "Nodes that it leaves")
    ratios = []
    for workload, shapes, node in faults:
        ours = triage_of_fault(workload, node, scratch / "triage")
        peer, nodes = peer_reducer.reduce(workload.model, shapes, node, "gross")
        print_row([workload.name, f"{ours:.2f}", f"{peer:.1f}", str(nodes)])
        ratios.append(Ratio(f"`triage` of {workload.name}", "Polygraphy", ours / peer))
    return ratios
