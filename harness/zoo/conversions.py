"""Measures `onnx-parity compare` on conversions with known answers: docs/contributing/zoo.md."""

import argparse
import logging
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import scores
from conversion_tables import count, report
from forms import WORK
from measure import PROGRAM
from peers import JOBS, contest
from planted import EQUIVALENTS, FAULTS, LINING_UP, OVERFLOWS, Overflow, Variant
from scores import Score
from sources import HERE


@dataclass(frozen=True)
class Case:
    entry: Variant | Overflow
    measure: Callable[[Any], list[Score]]
    # The table that each of its scores goes to.
    tables: tuple[str, ...]


CASES = [
    *(Case(entry, scores.lining_up, ("lining-up",)) for entry in LINING_UP),
    *(Case(entry, scores.fault, ("faults",)) for entry in FAULTS),
    *(Case(entry, scores.overflow, ("faults", "repairs")) for entry in OVERFLOWS),
    *(Case(entry, scores.equivalent, ("equivalents",)) for entry in EQUIVALENTS),
]


def show(table: str, score: Score) -> None:
    status, answer = "ok  " if score.is_right else "FAIL", score.answer
    print(f"{status}  {table:11}  {score.name:30}  {answer.seconds:5.1f} s  {answer.verdict}")
    if not score.is_right:
        cells = "; ".join(f"{heading}: {cell}" for heading, cell in score.cells.items())
        for line in [answer.result["message"], cells, *score.notes, f"again: {answer.command}"]:
            print(f"      {line}")
    sys.stdout.flush()


def parse_arguments() -> tuple[list[Case], str | None]:
    parser = argparse.ArgumentParser("ci/zoo --conversions", description=__doc__)
    names = [case.entry.name for case in CASES]
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"Default: all of {', '.join(names)}."
    )
    parser.add_argument(
        "--small", action="store_true", help="Only a few cases of MiniLM, which need no PyTorch."
    )
    parser.add_argument(
        "--publish",
        nargs="?",
        const="",
        metavar="NOTE",
        help="Also run the peers, and write reports/conversions.md with this note.",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    chosen = [
        case
        for case in CASES
        if case.entry.name in (arguments.names or names)
        and (case.entry.is_small or not arguments.small)
    ]
    if not chosen:
        parser.error("none of those cases is small")
    if arguments.publish is not None and len(chosen) < len(CASES):
        parser.error("--publish needs every case")
    if not PROGRAM.exists():
        parser.error(f"there is no program {PROGRAM}")
    return chosen, arguments.publish


def main() -> int:
    chosen, note = parse_arguments()
    logging.disable(logging.WARNING)  # The converters log each node.

    tables: dict[str, list[Score]] = defaultdict(list)
    contests = []
    for case in chosen:
        name, results = case.entry.name, case.measure(case.entry)
        for table, score in zip(case.tables, results, strict=True):
            tables[table].append(score)
            show(table, score)
        if note is not None and name in JOBS:
            contests.append(contest(name))
        # The models are large, so only those of a miss are kept.
        if all(score.is_right for score in results):
            for model in (WORK / name).glob("*.onnx"):
                model.unlink()

    print(f"Right: {', '.join(f'{table} {count(rows)}' for table, rows in tables.items())}.")
    print(f"Reports are in {WORK}")
    if note is not None:
        page = HERE.parents[1] / "reports" / "conversions.md"
        page.write_text(report(tables, contests, note))
    return 0 if all(score.is_right for rows in tables.values() for score in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
