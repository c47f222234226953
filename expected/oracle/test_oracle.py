"""The expected outputs of models/ come from outside sources, and the script keeps them so."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).with_name("fill_cases.py")


def oracle(*arguments):
    return subprocess.run([sys.executable, SCRIPT, *arguments], capture_output=True, text=True)


def softmax_case(root, opset, **keys):
    """ONNX's reference evaluator gets this model wrong before opset 13."""
    (root / "models/case").mkdir(parents=True)
    (root / "models/case/model.onnxtxt").write_text(
        f'<ir_version: 8, opset_import: ["": {opset}]>'
        "case (float[1,2,2] x) => (float[1,2,2] y) { y = Softmax <axis = 1> (x) }"
    )
    x = {"type": "float32", "shape": [1, 2, 2], "values": [0, 0, 0, 0]}
    path = root / "expected/models/case.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({**keys, "data_sets": [{"inputs": {"x": x}}]}))
    return path


def test_every_bundled_case_has_the_outputs_of_its_sources():
    result = oracle("--check")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("opset", "excused", "value", "sources"),
    [
        (13, {}, 0.5, ["onnx.reference", "onnxruntime"]),
        (11, {"onnx.reference": "It uses one axis."}, 0.25, ["onnxruntime"]),
    ],
)
def test_it_writes_outputs_and_their_origin(tmp_path, opset, excused, value, sources):
    path = softmax_case(tmp_path, opset, origin={"excused": excused})
    assert oracle("--root", tmp_path).returncode == 0
    case = json.loads(path.read_text())
    assert case["data_sets"][0]["outputs"]["y"]["values"] == [value] * 4
    assert list(case["origin"]["sources"]) == sources


@pytest.mark.parametrize(
    ("opset", "excused", "cause"),
    [
        (11, {}, "the sources disagree"),
        (11, {"onnx.reference": " "}, "with a reason"),
        (11, {"onnx.reference": "Wrong.", "onnxruntime": "Wrong."}, "every source is excused"),
        (13, {"onnx.reference": "It uses one axis."}, "is excused, but it agrees"),
    ],
)
def test_it_refuses_what_it_cannot_trust(tmp_path, opset, excused, cause):
    path = softmax_case(tmp_path, opset, origin={"excused": excused})
    before = path.read_text()
    result = oracle("--root", tmp_path)
    assert result.returncode == 1
    assert cause in result.stderr
    assert path.read_text() == before


def test_check_rejects_an_edited_output(tmp_path):
    path = softmax_case(tmp_path, 13)
    oracle("--root", tmp_path)
    assert oracle("--root", tmp_path, "--check").returncode == 0
    path.write_text(path.read_text().replace("0.5]", "0.5001]"))
    assert oracle("--root", tmp_path, "--check").returncode == 1
