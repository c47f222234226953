"""Runs models that people ship against ONNX Runtime. See docs/contributing/zoo.md."""

import argparse
import json
import logging
import shutil
import sys
from dataclasses import asdict

from checks import CHECKS, Outcome
from members import MEMBERS, Member
from sources import HERE, HOME
from tables import report


def saved(member: Member, check: str) -> Outcome | None:
    file = HOME / "results" / member.name / check / "outcome.json"
    return Outcome(**json.loads(file.read_text())) if file.exists() else None


def run_check(member: Member, check: str) -> Outcome:
    out = HOME / "results" / member.name / check
    shutil.rmtree(out, ignore_errors=True)
    outcome = CHECKS[check](member, out)
    (out / "outcome.json").write_text(json.dumps(asdict(outcome)))
    return outcome


def publish(note: str) -> None:
    outcomes: dict[str, dict[str, Outcome]] = {check: {} for check in CHECKS}
    for member in MEMBERS:
        for check in member.checks:
            outcomes[check][member.name] = saved(member, check) or sys.exit(
                f"ci/zoo: cannot publish before {member.name} has had its {check} check"
            )
    (HERE.parents[1] / "reports" / "zoo.md").write_text(report(outcomes, note))


def main() -> int:
    parser = argparse.ArgumentParser("ci/zoo", description=__doc__)
    names = [member.name for member in MEMBERS]
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"Default: all of {', '.join(names)}."
    )
    parser.add_argument(
        "--small",
        action="store_true",
        help="Only the members that need no PyTorch and take seconds.",
    )
    parser.add_argument(
        "--check", action="append", choices=CHECKS, help="Only this check. Repeats."
    )
    parser.add_argument(
        "--resume", action="store_true", help="Keep the checks that passed in an earlier run."
    )
    parser.add_argument(
        "--publish",
        nargs="?",
        const="",
        metavar="NOTE",
        help="Then write reports/zoo.md, with this note on how it was measured.",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"the zoo has no {', '.join(sorted(unknown))}")
    chosen = [
        m
        for m in MEMBERS
        if m.name in (arguments.names or names) and (m.is_small or not arguments.small)
    ]
    if not chosen:
        parser.error("none of those members is small")
    logging.disable(logging.WARNING)  # The quantisers log each node.

    failures = 0
    for member in chosen:
        for check in member.checks:
            if check not in (arguments.check or CHECKS):
                continue
            earlier = saved(member, check) if arguments.resume else None
            outcome = earlier if earlier and earlier.is_right else run_check(member, check)
            failures += not outcome.is_right
            status = "ok  " if outcome.is_right else "FAIL"
            label = f"{status}  {member.name:16}  {check:9}  {outcome.seconds:5.1f} s"
            print(f"{label}  {'; '.join(outcome.cells)}", flush=True)
            if not outcome.is_right:
                print(*(f"      {note}" for note in outcome.notes), sep="\n", flush=True)
    print(f"Failed checks: {failures}. Reports are in {HOME / 'results'}")
    if arguments.publish is not None:
        publish(arguments.publish)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
