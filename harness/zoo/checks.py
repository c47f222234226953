"""The zoo's three checks. Each runs the program once, and keeps what the table needs."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
from measure import PROGRAM, Cost, cost_of
from members import Member
from sources import model_of, optimized

BACKENDS = ("cpu", "vulkan")


@dataclass
class Outcome:
    is_right: bool
    cells: list[str]  # One for each backend, or the node that triage named.
    notes: list[str]
    nodes: int
    seconds: float
    mebibytes: float


def run_program(
    command: str, member: Member, model: Path, out: Path, *options: str
) -> tuple[list[Any], Cost]:
    dims = [f"--dim={name}={size}" for name, size in member.dims.items()]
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
    if result.get("doubt") == "random":
        return "random, right by node"
    return str(result["verdict"]) + (
        f", {result['bits']['count']} bits" if "bits" in result else ""
    )


def is_explained(member: Member, result: Any) -> bool:
    if result["verdict"] == "mismatch":
        return bool(result["node"] and result["node"]["op"] == member.differs_at)
    # The op that differs is so ill-conditioned that the bounds may take in the whole signal.
    if member.differs_at and result.get("doubt") == "wide-bounds":
        return True
    is_checked_by_node = result.get("doubt") == "random" and "right alone" in result["message"]
    return is_checked_by_node or bool(result["verdict"] == "pass")


def compare(member: Member, model: Path, out: Path) -> Outcome:
    backends = [f"--backend={name}" for name in BACKENDS]
    results, cost = run_program(
        "run", member, model, out, *backends, "--reference=onnxruntime", "--jobs=1"
    )
    results.sort(key=lambda result: BACKENDS.index(result["backend"]))
    cells = [cell_of(result) for result in results]
    notes = [
        f"{r['backend']}: {text}"
        for r in results
        for text in [r["message"], *r.get("warnings", [])]
        if text != "every output matches"
    ]
    is_right = len(results) == len(BACKENDS) and all(is_explained(member, r) for r in results)
    return Outcome(is_right, cells, notes, len(nodes_of(model)), *cost)


def check_plain(member: Member, out: Path) -> Outcome:
    return compare(member, model_of(member.source), out)


def check_optimized(member: Member, out: Path) -> Outcome:
    return compare(member, optimized(member.name, model_of(member.source)), out)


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
        member,
        model,
        out,
        "--backend=faulty=python:planted_fault",
        *(f"--backend-option=faulty.{key}={value}" for key, value in options.items()),
    )
    planted = faulty.name or str(position)
    named = (result["node"] or {}).get("name", "no node")
    is_right = result["verdict"] == "mismatch" and named == planted
    notes = (
        [] if is_right else [f"the fault is in {planted}; {result['verdict']}: {result['message']}"]
    )
    return Outcome(is_right, [named], notes, len(nodes), *cost)


CHECKS: dict[str, Callable[[Member, Path], Outcome]] = {
    "plain": check_plain,
    "optimized": check_optimized,
    "fault": check_fault,
}
