"""reports/zoo.md."""

import os
import re
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from checks import BACKENDS, DECODING_BACKENDS, STEPS, Outcome
from members import MEMBERS


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in [headings, *rows]]
    lines.insert(1, "|---" * len(headings) + "|")
    return "\n".join(lines)


def cost_cells(outcome: Outcome) -> list[str]:
    return [f"{outcome.seconds:.1f}", f"{outcome.mebibytes:,.0f}"]


def shared_notes(notes: list[str]) -> list[str]:
    """A note that every backend has is given once, without their names."""
    texts = [note.partition(": ")[2] for note in notes]
    shared = [
        text if texts.count(text) == len(BACKENDS) else note
        for text, note in zip(texts, notes, strict=True)
    ]
    return list(dict.fromkeys(shared))


def comparisons(outcomes: dict[str, Outcome], backends: tuple[str, ...] = BACKENDS) -> str:
    rows = ([name, f"{o.nodes:,}", *o.cells, *cost_cells(o)] for name, o in outcomes.items())
    notes = [f"- {name}: {note}" for name, o in outcomes.items() for note in shared_notes(o.notes)]
    return "\n".join(
        [table(["Model", "Nodes", *backends, "Seconds", "MiB"], rows), "", *notes]
    ).strip()


def faults(outcomes: dict[str, Outcome]) -> str:
    rows = (
        [
            m.name,
            f"`{m.fault}` in a `{m.faulty_op}`",
            f"`{o.cells[0]}`",
            "yes" if o.is_right else "no",
            *cost_cells(o),
        ]
        for m in MEMBERS
        if (o := outcomes.get(m.name))
    )
    return table(["Model", "Fault", "`triage` names", "Right", "Seconds", "MiB"], rows)


def costs(outcomes: dict[str, Outcome]) -> str:
    reached = ["Nodes", "Branches", "Sides of clamps", "Table rows"]
    headings = ["Model", "Sets", "Traced", "Runs", *reached, "Seconds", "One set", "Ratio"]
    rows = (
        [name, *o.cells[:-2], f"{o.seconds:.1f}", *o.cells[-2:]] for name, o in outcomes.items()
    )
    notes = [f"- {name}: {note}" for name, o in outcomes.items() for note in o.notes]
    return "\n".join([table(headings, rows), "", *notes]).strip()


def on_provider(outcomes: dict[str, Outcome]) -> str:
    headings = ["Model", "Verdict", "Nodes on the device", "Nodes on the CPU", "Seconds", "MiB"]
    rows = ([name, *o.cells, *cost_cells(o)] for name, o in outcomes.items())
    notes = [f"- {name}: {note}" for name, o in outcomes.items() for note in o.notes]
    return "\n".join([table(headings, rows), "", *notes]).strip()


def machine() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{len(os.sched_getaffinity(0))} cores ({processor[0] if processor else 'unknown model'})"
    )


def report(outcomes: dict[str, dict[str, Outcome]], note: str) -> str:
    return f"""# Model zoo

`ci/zoo --publish` wrote this page, and [Zoo](../docs/contributing/zoo.md) describes the checks.
The reference is ONNX Runtime {version("onnxruntime")}, and the machine has {machine()}.

Seconds are the wall time of one command, run once. A comparison includes the reference, the
verdict on every node and both backends, with the default variations. MiB is the peak resident
memory of the command's largest process. The figure beside a verdict is its
[resolution](../docs/verdicts.md#resolution). {note}

{table(["Model", "Is"], ([member.name, member.about] for member in MEMBERS))}

## As shipped

{comparisons(outcomes["plain"])}

## After ONNX Runtime's extended optimisation

{comparisons(outcomes["optimized"])}

## What the default reaches and costs

This is a plain `run` on ONNX Runtime. It is set beside a verdict on every node for one set of
inputs of its largest shape, with `--no-variations`.

{costs(outcomes["cost"])}

## {STEPS} steps on their own cache

{comparisons(outcomes["steps"], DECODING_BACKENDS)}

## On WebGPU

This is a plain `run` on `onnxruntime-webgpu`, with lavapipe as the device. Nodes are counted after
ONNX Runtime's optimisation.

{on_provider(outcomes["webgpu"])}

## With a planted fault

{faults(outcomes["fault"])}
"""
