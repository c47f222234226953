"""The zoo's three checks. Each runs the program once, and keeps what the table needs."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
from measure import PROGRAM, Cost, cost_of
from members import Member
from sources import converted, model_of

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
        "run", member.dims, model, out, *backends, "--reference=onnxruntime", "--jobs=1"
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


CHECKS: dict[str, Callable[[Member, Path], Outcome]] = {
    "plain": check_plain,
    "optimized": check_optimized,
    "fault": check_fault,
}
