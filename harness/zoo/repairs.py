"""Measures `compare --repair` on real models that int8 damages. See docs/contributing/zoo.md."""

import argparse
import json
import logging
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import recipes
from measure import PROGRAM
from members import DISTILBERT, MINILM, RESNET, Source
from sources import HERE, HOME, model_of
from tables import table


@dataclass(frozen=True)
class Damage:
    name: str
    source: Source
    # The user's converter, which is given the nodes to leave alone.
    convert: Callable[[Path, Path, list[str]], None]
    least_sqnr: float


DAMAGES = [
    Damage("distilbert-int8", DISTILBERT, recipes.dynamic, 20),
    Damage("minilm-int8", MINILM, recipes.dynamic, 24),
    Damage("resnet-qdq", RESNET, recipes.qdq, 28),
]
HEADINGS = ["Model", "Least dB", "dB before", "MB before", "Nodes kept", "dB repaired"]
HEADINGS += ["MB repaired", "dB converted again", "Seconds", "Right"]


def compare(a: Path, b: Path, damage: Damage, *options: str | Path) -> Any:
    out = b.with_suffix("")
    limit = f"--min-sqnr={damage.least_sqnr}"
    command = [PROGRAM, "compare", a, b, "--backend=onnxruntime", limit, *options, "--out", out]
    subprocess.run([str(word) for word in command], capture_output=True)
    return json.loads((out / "report.json").read_text())["results"][0]


def measure(damage: Damage) -> tuple[bool, list[str]]:
    folder = HOME / "repairs" / damage.name
    folder.mkdir(parents=True, exist_ok=True)
    a, b, again = model_of(damage.source), folder / "b.onnx", folder / "again.onnx"
    damage.convert(b, a, [])
    start = time.perf_counter()
    result = compare(a, b, damage, "--no-variations", "--repair", folder / "repaired.onnx")
    seconds = time.perf_counter() - start
    repair = result["comparison"]["repair"]
    names = [node["name"] for node in result["comparison"].get("proposal", {"nodes": []})["nodes"]]
    damage.convert(again, a, names)
    converted = compare(a, again, damage, "--no-variations")
    sqnr = min(float(output["closeness"]["sqnr"]) for output in converted["comparison"]["outputs"])
    is_right = repair["works"] and converted["verdict"] == "pass"
    before = [damage.least_sqnr, repair["sqnr_before"], repair["bytes_before"] / 1e6]
    after = [repair["sqnr"], repair["bytes"] / 1e6, sqnr, seconds]
    cells = [*(f"{x:.1f}" for x in before), str(len(names)), *(f"{float(x):.1f}" for x in after)]
    return is_right, [damage.name, *cells, "yes" if is_right else "no"]


def main() -> int:
    parser = argparse.ArgumentParser("ci/zoo --repairs", description=__doc__)
    parser.add_argument("--publish", action="store_true", help="Then write reports/repairs.md.")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)  # The quantisers log each node.
    outcomes = []
    for damage in DAMAGES:
        outcomes.append(measure(damage))
        print(*outcomes[-1][1], sep="  ", flush=True)
    if arguments.publish:
        (HERE.parents[1] / "reports" / "repairs.md").write_text(f"""# Repairs

`ci/zoo --repairs --publish` wrote this page. ONNX Runtime's quantiser converts each model, with
weights of 7 bits. `compare --repair` then runs on ONNX Runtime, with seeded inputs and no
variations. The model is also converted again, with the proposed names as `nodes_to_exclude`.

{table(HEADINGS, (cells for _, cells in outcomes))}
""")
    return 0 if all(is_right for is_right, _ in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
