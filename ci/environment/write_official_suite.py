"""Writes ONNX's test suite to a folder, in ONNX's layout.

ONNX ships its node cases as Python that generates them. Cases that it has dropped since 1.22, the
last release with test files, are taken from that release, so that no case id goes away.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import Message
from onnx import numpy_helper
from onnx.backend.test.case.test_case import TestCase
from onnx.backend.test.loader import load_model_tests

LAST_RELEASE_WITH_FILES = "1.22.0"
DATA_FOLDER = "onnx/backend/test/data"
USUAL_TOLERANCE = {"rtol": 1e-3, "atol": 1e-7}


def as_message(value: Any, port: onnx.ValueInfoProto) -> Message:
    match port.type.WhichOneof("value"):
        case "sequence_type":
            return numpy_helper.from_list(value, port.name)
        case "optional_type":
            return numpy_helper.from_optional(value, port.name)
        case _ if isinstance(value, onnx.TensorProto):
            return value
        case _:
            return numpy_helper.from_array(np.asarray(value), port.name)


def write_case(case: TestCase, folder: Path) -> None:
    assert case.model is not None and case.data_sets is not None
    folder.mkdir(parents=True)
    onnx.save(case.model, folder / "model.onnx")
    tolerance = {"rtol": case.rtol, "atol": case.atol}
    if tolerance != USUAL_TOLERANCE:
        (folder / "data.json").write_text(json.dumps(tolerance) + "\n", encoding="utf-8")
    graph = case.model.graph
    for number, (inputs, outputs) in enumerate(case.data_sets):
        data_set = folder / f"test_data_set_{number}"
        data_set.mkdir()
        for role, values, ports in (
            ("input", inputs, graph.input),
            ("output", outputs, graph.output),
        ):
            for position, value in enumerate(values):
                message = as_message(value, ports[position])
                (data_set / f"{role}_{position}.pb").write_bytes(message.SerializeToString())


def add_missing(source: Path, suite: Path) -> None:
    for entry in source.glob("*/*"):
        target = suite / entry.relative_to(source)
        if not target.exists():
            target.parent.mkdir(exist_ok=True)
            (shutil.copytree if entry.is_dir() else shutil.copyfile)(entry, target)


def unpack_last_files(folder: Path) -> Path:
    download = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--quiet",
        "--no-deps",
        "--only-binary=onnx",
    ]
    subprocess.run([*download, "--dest", folder, f"onnx=={LAST_RELEASE_WITH_FILES}"], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(
            folder, [name for name in wheel.namelist() if name.startswith(DATA_FOLDER)]
        )
    return folder / DATA_FOLDER


def write_suite(suite: Path) -> None:
    shutil.rmtree(suite, ignore_errors=True)
    # Some cases overflow on purpose.
    with warnings.catch_warnings(action="ignore"):
        for case in load_model_tests(kind="node"):
            write_case(case, suite / "node" / case.name)
    add_missing(Path(onnx.__file__).parent.parent / DATA_FOLDER, suite)
    with tempfile.TemporaryDirectory() as scratch:
        add_missing(unpack_last_files(Path(scratch)), suite)


if __name__ == "__main__":
    write_suite(Path(sys.argv[1]))
