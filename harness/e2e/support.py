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

SWIFTSHADER = "/usr/lib/chromium/vk_swiftshader_icd.json"

NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1"}
SUB = "g (float[2] a, float[2] b) => (float[2] y) { y = Sub(a, b) }"


def environment(**more):
    """No conda environment is activated in it."""
    kept = ("PATH", "HOME", "ASAN_OPTIONS", "LSAN_OPTIONS", "UBSAN_OPTIONS")
    return {name: os.environ[name] for name in kept if name in os.environ} | NO_TELEMETRY | more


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
        """Each call gets a report folder of its own."""
        self.count += 1
        out = self.folder / f"out{self.count}"
        words = [str(word) for word in arguments]
        if (
            words
            and words[0] in ("run", "triage", "merge", "hunt", "compare")
            and "--out" not in words
        ):
            words += ["--out", str(out)]
        process = subprocess.run(
            [PROGRAM, *words],
            cwd=self.folder,
            env=environment(**env or {}),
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


def text_case(root):
    """A passing case in the text layout: its folder, and its JSON file."""
    case, data = root / "suite/sub", root / "expected/suite/sub.json"
    case.mkdir(parents=True)
    data.parent.mkdir(parents=True)
    (case / "model.onnxtxt").write_text(
        f'# a - b\n<ir_version: 9, opset_import: ["": 18]>\n{SUB}\n'
    )
    a, b, y = ({"type": "float32", "shape": [2], "values": [n, n]} for n in (3, 1, 2))
    data_set = {"inputs": {"a": a, "b": b}, "outputs": {"y": y}}
    data.write_text(json.dumps({"schema": 1, "data_sets": [data_set]}))
    return case, data


def set_external_data(case, **entries):
    """Rewrites where the model's first initializer says that it lies."""
    model = onnx.load(case / "model.onnx", load_external_data=False)
    weight = model.graph.initializer[0]
    del weight.external_data[:]
    for key, value in entries.items():
        weight.external_data.add(key=key, value=str(value))
    (case / "model.onnx").write_bytes(model.SerializeToString())


def f32(*values):
    return np.array(values, np.float32)


def i64(*values):
    return np.array(values, np.int64)
