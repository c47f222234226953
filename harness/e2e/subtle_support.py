"""Running a bare model, or a case, on subtle_backend.py."""

import json
from pathlib import Path

import onnx
from support import model_from

SUBTLE = f"python:{Path(__file__).with_name('subtle_backend.py')}"


def run_subtle(parity, what, *options, command="run", claim="f32", **faults):
    """`what` is the text of a graph, or a case's folder. Each fault is OP=EXPRESSION."""
    if isinstance(what, str):
        onnx.save(model_from(what, opset=20), parity.folder / "m.onnx")
        what = "m.onnx"
    env = {"SUBTLE": json.dumps(faults), "CLAIM": claim}
    return parity(command, what, "--backend", f"s={SUBTLE}", *options, env=env)


def erratic(parity, command, habit, *words):
    backend = ["--backend=b=python:erratic_backend", f"--backend-option=b.habit={habit}"]
    return parity(command, *words, *backend, env={"PYTHONPATH": str(Path(__file__).parent)})


def saved(parity, model):
    onnx.save(model_from(model) if isinstance(model, str) else model, parity.folder / "m.onnx")
    return "m.onnx"
