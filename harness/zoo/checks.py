"""The zoo's checks. Each runs the program, and keeps what the table needs."""

import json
import math
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
from measure import PROGRAM, Cost, cost_of
from members import Member
from sources import converted, model_of

BACKENDS = ("cpu", "vulkan")
DECODING_BACKENDS = ("onnxruntime", "openvino")
STEPS = 64
REACHED = ("nodes", "branches", "sides", "table_rows")


@dataclass
class Outcome:
    is_right: bool
    cells: list[str]  # One for each backend, or the node that triage named.
    notes: list[str]
    nodes: int
    seconds: float
    mebibytes: float


def run_program(
    command: str, sizes: dict[str, int], model: Path, out: Path, *options: str
) -> tuple[list[Any], Cost]:
    dims = [f"--dim={name}={size}" for name, size in sizes.items()]
    cost = cost_of(
        PROGRAM,
        command,
        model,
        *dims,
        *options,
        "--timeout=1800",
        "--out",
        out,
        runs=1,
        statuses=(0, 1),
    )
    return json.loads((out / "report.json").read_text())["results"], cost


def nodes_of(model: Path) -> list[onnx.NodeProto]:
    return list(onnx.load(model, load_external_data=False).graph.node)


def cell_of(result: Any) -> str:
    if result["verdict"] == "mismatch" and result["node"]:
        return f"differs at `{result['node']['op']}`"
    if "resolution" not in result:
        return str(result["verdict"])
    verdict = "random, right by node" if result.get("doubt") == "random" else result["verdict"]
    return f"{verdict}, {result['resolution']:.1e}"


def is_right(result: Any) -> bool:
    """Only a result whose nodes were all judged has a resolution."""
    return "resolution" in result and result.get("doubt", "random") == "random"


def compare(member: Member, model: Path, out: Path) -> Outcome:
    backends = [f"--backend={name}" for name in BACKENDS]
    results, cost = run_program(
        "run", member.fixed_dims, model, out, *backends, "--reference=onnxruntime", "--jobs=1"
    )
    results.sort(key=lambda result: BACKENDS.index(result["backend"]))
    cells = [cell_of(result) for result in results]
    notes = [
        f"{r['backend']}: {text}"
        for r in results
        for text in ([] if is_right(r) else [r["message"]]) + r.get("warnings", [])
    ]
    are_right = len(results) == len(BACKENDS) and all(map(is_right, results))
    return Outcome(are_right, cells, notes, len(nodes_of(model)), *cost)


def check_plain(member: Member, out: Path) -> Outcome:
    return compare(member, model_of(member.source), out)


def check_optimized(member: Member, out: Path) -> Outcome:
    return compare(member, converted(member.name, "optimized", model_of(member.source)), out)


def check_fault(member: Member, out: Path) -> Outcome:
    """The backend is ONNX Runtime with one node spoilt, and `cpu` is the reference."""
    model = model_of(member.source)
    nodes = nodes_of(model)
    positions = [i for i, node in enumerate(nodes) if node.op_type == member.faulty_op]
    position = positions[len(positions) // 2]
    faulty = nodes[position]
    options = {"node": faulty.output[0], "fault": member.fault}
    (result,), cost = run_program(
        "triage",
        member.dims,
        model,
        out,
        "--backend=faulty=python:planted_fault",
        *(f"--backend-option=faulty.{key}={value}" for key, value in options.items()),
    )
    planted = faulty.name or str(position)
    named = (result["node"] or {}).get("name", "no node")
    is_named = result["verdict"] == "mismatch" and named == planted
    notes = (
        [] if is_named else [f"the fault is in {planted}; {result['verdict']}: {result['message']}"]
    )
    return Outcome(is_named, [named], notes, len(nodes), *cost)


def share_text(share: dict[str, int]) -> str:
    return f"{share['reached']:,} of {share['total']:,}" if share["total"] else ""


def one_set_of(model: Path, sizes: dict[str, int], out: Path) -> list[str]:
    """The options that give the model one set of inputs with these sizes."""
    dims = [f"--dim={name}={size}" for name, size in sizes.items() if not name.startswith("(")]
    subprocess.run([PROGRAM, "export", model, *dims, "--out", out], check=True, capture_output=True)
    (data,) = out.rglob("test_data_set_0")
    for file in data.parent.iterdir():
        if file.is_file():
            file.unlink()
    return [f"--input={file.stem}={file}" for file in data.glob("input_*.pb")]


def check_cost(member: Member, out: Path) -> Outcome:
    """The default on ONNX Runtime, beside a verdict on its largest set of inputs alone."""
    model = model_of(member.source)
    backend = ["--backend=r=onnxruntime", f"--backend-option=r.optimization={member.optimization}"]
    if member.wrong_on_onnxruntime:  # A run that ends at a fault says nothing of the cost.
        backend = ["--backend=cpu", "--reference=onnxruntime"]
    (result,), cost = run_program("run", member.fixed_dims, model, out, *backend)
    tried = result["tried"]
    first_input = onnx.load(model, load_external_data=False).graph.input[0].name
    largest = max(tried["sets"], key=lambda it: math.prod(it["shapes"][first_input]))
    inputs = one_set_of(model, largest.get("dims", {}), out / "inputs")
    _, alone = run_program("run", {}, model, out / "alone", *backend, "--no-variations", *inputs)
    ratio = cost[0] / alone[0]
    cells = [
        f"{sum(each['count'] for each in tried['sets'])}",
        f"{sum(each['traced'] for each in tried['sets'])}",
        f"{tried['runs']}",
        *(share_text(tried["reach"][part]) if "reach" in tried else "" for part in REACHED),
        f"{alone[0]:.1f}",
        f"{ratio:.1f}",
    ]
    notes = [] if is_right(result) else [f"onnxruntime: {result['message']}"]
    return Outcome(is_right(result), cells, notes, len(nodes_of(model)), *cost)


def check_webgpu(member: Member, out: Path) -> Outcome:
    model = model_of(member.source)
    (result,), cost = run_program(
        "run", member.fixed_dims, model, out, "--backend=onnxruntime-webgpu"
    )
    places = result.get("node_places", {"device": [], "cpu": []})
    cells = [cell_of(result), f"{len(places['device']):,}", f"{len(places['cpu']):,}"]
    notes = [] if is_right(result) else [result["message"]]
    is_known = (result["node"] or {}).get("op") == member.wrong_on_onnxruntime
    return Outcome(is_right(result) or is_known, cells, notes, len(nodes_of(model)), *cost)


def check_steps(member: Member, out: Path) -> Outcome:
    model = model_of(member.source)
    backends = [f"--backend={name}" for name in DECODING_BACKENDS]
    results, cost = run_program("run", {}, model, out, *backends, f"--steps={STEPS}", "--jobs=1")
    results.sort(key=lambda result: DECODING_BACKENDS.index(result["backend"]))
    cells = [cell_of(result) for result in results]
    notes = [f"{r['backend']}: {r['message']}" for r in results if not is_right(r)]
    # OpenVINO cannot load every export.
    ran = [r for r in results if r["verdict"] != "unsupported" or r["backend"] == "onnxruntime"]
    are_right = all(is_right(r) and r["generation"]["steps"] == STEPS for r in ran)
    return Outcome(are_right, cells, notes, len(nodes_of(model)), *cost)


CHECKS: dict[str, Callable[[Member, Path], Outcome]] = {
    "plain": check_plain,
    "optimized": check_optimized,
    "fault": check_fault,
    "cost": check_cost,
    "webgpu": check_webgpu,
    "steps": check_steps,
}
