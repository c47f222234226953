"""Each command and Python function on a small and a large input, and how three commands grow."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import recipes
import workloads
from measure import OFFICIAL_SUITE, PROGRAM, Word, cost_of, parity_cost, print_row, start_table
from sources import pytorch_python

PACKAGE = Path(__file__).resolve().parents[2] / "python"
RUNTIME = "--backend=onnxruntime"
PYTEST = [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", "-ponnx_parity.pytest_plugin"]
# A failure that is found, or a known failure that this machine lacks, is a whole run too.
FINISHED = (0, 1)

CHECK_EXPORT = """
import sys, onnx_parity, torch
layers = [torch.nn.Linear(256, 256), torch.nn.GELU(), torch.nn.LayerNorm(256)] * int(sys.argv[1])
onnx_parity.check_export(torch.nn.Sequential(*layers).eval(), (torch.randn(8, 256),))
"""


class Size(NamedTuple):
    model: Path
    converted: Path
    cases: str
    graphs: int
    report: Path
    layers: int


def report_of(count: int, scratch: Path) -> Path:
    """The official suite's results, over and over."""
    run: list[Word] = [PROGRAM, "run", OFFICIAL_SUITE, "--backend=cpu", "--out", scratch / "suite"]
    subprocess.run(run, check=True, capture_output=True)
    real = json.loads((scratch / "suite/report.json").read_text())["results"]
    results = [real[i % len(real)] | {"case": f"copies/{i:06}"} for i in range(count)]
    path = scratch / f"report_{count}.json"
    path.write_text(json.dumps({"schema": 1, "results": results}))
    return path


def with_float16(model: Path) -> tuple[Path, Path]:
    converted = model.with_stem(f"{model.stem}_f16")
    recipes.float16(converted, model)
    return model, converted


def commands(size: Size, out: Path) -> dict[str, list[Word]]:
    """Whole command lines, by their labels."""
    model, converted, cases, graphs, report, layers = size
    out.mkdir()
    test = out / "test_suite.py"
    test.write_text(f"import onnx_parity\ntest = onnx_parity.suite({cases!r}, backend='cpu')\n")

    def program(*words: Word) -> list[Word]:
        return [PROGRAM, *words, "--out", out / str(words[0])]

    def python(call: str) -> list[Word]:
        names = f"model, converted, out = {str(model)!r}, {str(converted)!r}, {str(out / 'api')!r}"
        return [sys.executable, "-c", f"import onnx_parity; {names}; onnx_parity.{call}"]

    return {
        "`run` of cases, on `cpu`": program("run", cases, "--backend=cpu"),
        "`suite` in pytest": [*PYTEST, test],
        "`run` of a model": program("run", model, RUNTIME),
        "`run` in Python": python("run(model, backends='onnxruntime', out=out)"),
        "`assert_parity`": python("assert_parity(model, out=out)"),
        "`triage`": program("triage", model, RUNTIME),
        "`triage` in Python": python("triage(model, backend='onnxruntime', out=out)"),
        "`compare`": program("compare", model, converted, RUNTIME),
        "`compare` in Python": python("compare(model, converted, backends='onnxruntime', out=out)"),
        "`check_export`": [pytorch_python(), "-c", CHECK_EXPORT, str(layers)],
        "`bench`": [PROGRAM, "bench", model, RUNTIME],
        "`export`": program("export", model),
        "`hunt`": program("hunt", RUNTIME, f"--count={graphs}"),
        "`hunt` in Python": python(f"hunt('onnxruntime', count={graphs}, out=out)"),
        "`generate`": program("generate", "--seed=1", f"--count={graphs}"),
        "`list`": [PROGRAM, "list", cases],
        "`scoreboard`": program("scoreboard", cases, RUNTIME),
        "`merge`": program("merge", report),
        "`changes`": [PROGRAM, "changes", report, report],
    }


def time_commands(scratch: Path) -> None:
    os.environ["PYTHONPATH"] += f"{os.pathsep}{PACKAGE}"
    os.environ["ONNX_PARITY_PROGRAM"] = str(PROGRAM)
    chain = with_float16(workloads.chain(scratch, 4, 16))
    cnn = with_float16(
        workloads.with_stored_weights(workloads.LIGHT / "light_squeezenet.onnx", scratch)
    )
    small = Size(*chain, "onnx/node/test_add", 10, report_of(10, scratch), 1)
    large = Size(*cnn, "onnx", 1_000, report_of(19_000, scratch), 50)
    lines = [commands(small, scratch / "small"), commands(large, scratch / "large")]
    start_table("Work", "Small, s", "Large, s")
    for label in lines[0]:
        statuses = (
            FINISHED if lines[0][label][0] == PROGRAM else (0,)
        )  # Python exits 1 on an error.
        costs = (cost_of(*own[label], runs=1, statuses=statuses) for own in lines)
        print_row([label, *(f"{cost.seconds:.2f}" for cost in costs)])


def measure_command_growth(scratch: Path) -> None:
    start_table("Command", "Seconds", "With ten times as many")
    pairs = [workloads.pair_with_a_wrong_weight(scratch, nodes) for nodes in (500, 5_000)]
    reports = [report_of(count, scratch) for count in (19_000, 190_000)]
    costs = {
        "`compare`, 500 nodes": [parity_cost("compare", *pair, statuses=(1,)) for pair in pairs],
        "`merge`, 19,000 results": [parity_cost("merge", it, runs=1) for it in reports],
        "`changes`, 19,000 results": [
            cost_of(PROGRAM, "changes", it, it, runs=1) for it in reports
        ],
    }
    for label, both in costs.items():
        print_row([label, *(f"{cost.seconds:.2f}" for cost in both)])
    model = workloads.chain(scratch, 4, 10_000_000)
    seconds, peak = parity_cost("run", model, RUNTIME, runs=1)
    start_table("Four nodes with tensors of 40 MB", "Seconds", "Peak MiB")
    print_row(["`run` on `onnxruntime`", f"{seconds:.1f}", f"{peak:.0f}"])
