"""Says which of the listed bugs an installed runtime still has.

It expands the runtime's text models to cases in ONNX's layout, and runs onnx-parity on them.
Words that it does not know, such as `--jobs 1`, go to `onnx-parity run`.
It exits 1 if any case fails, and 2 if the check cannot be made.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser

FOLDER = Path(__file__).resolve().parent
RUNTIMES = sorted(page.parent.name for page in FOLDER.glob("*/README.md"))

FORMAT = "# onnx-parity finding 1"
DATA_LINE = re.compile(r"# (input|output) (\S+): (\w+)\[([\d, ]*)\] =(.*)")
ROW = re.compile(r"\| \[(\w+)\]\(\1\.onnxtxt\) \|(.*)\|")
DTYPES = {
    np.dtype(dtype).name.replace("_", "").replace("object", "string"): np.dtype(dtype)
    for dtype in map(onnx.helper.tensor_dtype_to_np_dtype, onnx.helper.get_all_tensor_dtypes())
}

SILENT = "silent wrong value"
# The verdict of each symptom, and the causes that it may have.
SYMPTOMS: dict[str, tuple[str, tuple[str, ...]]] = {
    SILENT: ("mismatch", ("value", "non-finite", "precision")),
    "wrong shape": ("mismatch", ("shape",)),
    "wrong type": ("mismatch", ("dtype",)),
    "missing output": ("mismatch", ("dtype",)),
    "error": ("error", ()),
    "crash": ("crash", ()),
    "hang": ("timeout", ()),
}
PRESENT, FIXED = "still there", "fixed"


@dataclass(frozen=True)
class Finding:
    """A row of a runtime's table."""

    runtime: str
    name: str
    symptom: str
    optimizer: str
    fault: str
    rule: str
    public_report: str

    @property
    def path(self) -> Path:
        return FOLDER / self.runtime / f"{self.name}.onnxtxt"

    def state(self, result: dict[str, Any]) -> str:
        """What a result of report.json says about this bug."""
        verdict, causes = SYMPTOMS[self.symptom]
        if result["verdict"] == verdict and (not causes or result["cause"] in causes):
            return PRESENT
        # A pass may turn a model that runs into one for which there is no kernel.
        if verdict == "error" and self.optimizer and result["verdict"] == "unsupported":
            return PRESENT
        return FIXED if result["verdict"] == "pass" else f"now {result['verdict']}"


def findings_of(runtime: str) -> list[Finding]:
    lines = (FOLDER / runtime / "README.md").read_text(encoding="utf-8").splitlines()
    return [
        Finding(runtime, row[1], *(cell.strip() for cell in row[2].split("|")))
        for row in map(ROW.fullmatch, lines)
        if row
    ]


def tensor_of(name: str, type_name: str, dims: str, values: str) -> onnx.TensorProto:
    if type_name not in DTYPES:
        raise ValueError(f"{name} has the unknown type {type_name}")
    array = np.array(json.loads(f"[{values}]"), DTYPES[type_name])
    return onnx.numpy_helper.from_array(array.reshape(json.loads(f"[{dims}]")), name)


def model_of(text: str) -> onnx.ModelProto:
    model = onnx.parser.parse_model(text)
    # Exporters store weights as raw bytes, and a runtime may read an empty list in another way.
    for weight in model.graph.initializer:
        array = onnx.numpy_helper.to_array(weight)
        weight.CopyFrom(onnx.numpy_helper.from_array(array, weight.name))
    return model


def write_case(text: str, folder: Path) -> None:
    """Expands the text of a finding to a case in a new folder."""
    first, *lines = text.splitlines() or [""]
    if first != FORMAT:
        raise ValueError(f"the first line is {first!r}, and this script reads {FORMAT!r}")
    tensors: dict[str, list[onnx.TensorProto]] = {"input": [], "output": []}
    for line in lines:
        if data := DATA_LINE.fullmatch(line):
            tensors[data[1]].append(tensor_of(*data.groups()[1:]))
        elif line.startswith(("# input ", "# output ")):
            raise ValueError(f"cannot read the line {line!r}")
    data_set = folder / "test_data_set_0"
    data_set.mkdir(parents=True)
    onnx.save(model_of(text), folder / "model.onnx")
    for role, protos in tensors.items():
        for position, proto in enumerate(protos):
            onnx.save_tensor(proto, data_set / f"{role}_{position}.pb")


def write_cases(findings: list[Finding], folder: Path) -> list[Path]:
    """Writes each case to FOLDER/RUNTIME/NAME, in place of an earlier one."""
    cases = [folder / finding.runtime / finding.name for finding in findings]
    for finding, case in zip(findings, cases, strict=True):
        shutil.rmtree(case, ignore_errors=True)
        try:
            write_case(finding.path.read_text(encoding="utf-8"), case)
        except (ValueError, OverflowError, onnx.parser.ParseError) as error:
            raise ValueError(f"{finding.path}: {error}") from None
    return cases


def check(arguments: argparse.Namespace, run_words: list[str]) -> int:
    findings = findings_of(arguments.runtime)
    if arguments.only:
        if unknown := set(arguments.only) - {finding.name for finding in findings}:
            raise ValueError(f"{arguments.runtime} has no finding {', '.join(sorted(unknown))}")
        findings = [finding for finding in findings if finding.name in arguments.only]
    if not findings:
        raise ValueError(f"the table of {arguments.runtime} has no rows")
    cases = write_cases(findings, arguments.out / "cases")

    command = [arguments.program, "run", *cases, "--out", arguments.out / "report", *run_words]
    command += ["--backend", arguments.backend or arguments.runtime]
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode not in (0, 1):
        raise ValueError(run.stderr.strip() or f"onnx-parity ended with status {run.returncode}")
    report = json.loads((arguments.out / "report" / "report.json").read_text(encoding="utf-8"))
    results = {Path(result["path"]).name: result for result in report["results"]}

    # Words such as --filter may have left some out.
    states = {it: it.state(results[it.name]) for it in findings if it.name in results}
    for finding, state in states.items():
        print(f"{state:<16} {finding.symptom:<19} {finding.name}")
    count = list(states.values()).count(PRESENT)
    print(f"{report['backends'][0]['driver']} still has {count} of {len(states)} bugs.")
    print(f"The cases and the report are in {arguments.out}")
    return int(any(state != FIXED for state in states.values()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("runtime", choices=RUNTIMES, help="whose list of bugs to check")
    parser.add_argument("--backend", metavar="SPEC", help="what to run. Default: the runtime.")
    parser.add_argument("--only", metavar="NAME", action="append", help="one finding. Repeats.")
    parser.add_argument("--out", metavar="DIR", type=Path, default=Path("reports/latest/findings"))
    parser.add_argument("--program", default="onnx-parity", help="if that is not on PATH")
    try:
        return check(*parser.parse_known_args())
    except (ValueError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
