"""Running the program, and writing small cases for it."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ONNX_PARITY_BUILD", ROOT / "build"))
PROGRAM = BUILD / "bin" / "onnx-parity"


class Run:
    def __init__(self, process, out):
        self.status = process.returncode
        self.stdout = process.stdout
        self.stderr = process.stderr
        self.out = out

    @property
    def report(self):
        return json.loads((self.out / "report.json").read_text())

    @property
    def results(self):
        return self.report["results"]

    @property
    def result(self):
        (only,) = self.results
        return only

    def by(self, key):
        return {result[key]: result for result in self.results}


class Parity:
    def __init__(self, folder):
        self.folder = folder
        self.count = 0

    def __call__(self, *arguments, env=None):
        """Runs with no environment activated. Each call gets a report folder of its own."""
        self.count += 1
        out = self.folder / f"out{self.count}"
        words = [str(word) for word in arguments]
        if words and words[0] in ("run", "triage", "merge") and "--out" not in words:
            words += ["--out", str(out)]
        process = subprocess.run(
            [PROGRAM, *words],
            cwd=self.folder,
            env={"PATH": os.environ["PATH"], "HOME": os.environ.get("HOME", "/"), **(env or {})},
            capture_output=True,
            text=True,
        )
        return Run(process, out)


def model_from(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]>\n{text}')


def write_case(folder, model, inputs, outputs, data_set=0):
    """`model` is a ModelProto, or the text of a graph."""
    data = folder / f"test_data_set_{data_set}"
    data.mkdir(parents=True)
    onnx.save(model_from(model) if isinstance(model, str) else model, folder / "model.onnx")
    for role, arrays in (("input", inputs), ("output", outputs)):
        for position, array in enumerate(arrays):
            onnx.save_tensor(
                numpy_helper.from_array(np.asarray(array)), data / f"{role}_{position}.pb"
            )
    return folder


def f32(*values):
    return np.array(values, np.float32)


def i64(*values):
    return np.array(values, np.int64)
