"""The cost of a verdict on every node, beside Polygraphy's comparison of all layers."""

import subprocess
import sys
from pathlib import Path

import workloads
from measure import PROGRAM, Ratio, cost_of, parity_cost, print_row, start_table
from members import MEMBERS, MINILM, Export
from peer_times import HERE, Workload
from sources import model_of

TOKENS = ("sequence_length=128",)
STEP = (
    "sequence_length=16",
    "past_sequence_length=16",
    "past_sequence_length + sequence_length=32",
)


def verdict_seconds(workload: Workload, scratch: Path) -> float:
    """On ONNX Runtime, for one set of inputs."""
    exported = scratch / f"inputs_{workload.name}"
    dims = [f"--dim={dim}" for dim in workload.dims]
    export = [PROGRAM, "export", workload.model, *dims, "--out", exported]
    subprocess.run([str(word) for word in export], check=True, capture_output=True)
    inputs = workloads.first_inputs(workload.model, exported)
    options = ["--backend=onnxruntime", "--no-variations", "--steps=0", *inputs]
    return parity_cost("run", workload.model, *options, runs=2).seconds


def time_verdicts(scratch: Path) -> list[Ratio]:
    resnet = workloads.with_stored_weights(workloads.LIGHT / "light_resnet50.onnx", scratch)
    start_table("Every node of", "`run`, s", "Polygraphy, s")
    ratios, seconds = [], {}
    for workload in (
        Workload("MiniLM", model_of(MINILM), TOKENS),
        Workload("ResNet-50", resnet),
        Workload("SmolLM2", model_of(Export("smollm2")), STEP),
    ):
        ours = seconds[workload.name] = verdict_seconds(workload, scratch)
        script = HERE / "peer_all_layers.py"
        peer = cost_of(sys.executable, script, workload.model, *workload.dims, runs=1).seconds
        print_row([workload.name, f"{ours:.2f}", f"{peer:.2f}"])
        ratios.append(Ratio(f"Every node of {workload.name}", "Polygraphy", ours / peer))
    (int8,) = (member.source for member in MEMBERS if member.name == "minilm-int8")
    ours = verdict_seconds(Workload("int8", model_of(int8), TOKENS), scratch)
    print_row(["MiniLM in int8", f"{ours:.2f}", ""])
    ratios.append(Ratio("Every node of MiniLM in int8", "In float32", ours / seconds["MiniLM"]))
    return ratios
