"""The expected outputs of models/ come from two oracles, and the script keeps them so."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import spec_numpy
from case_data import decode, is_float, type_name
from support import BUILD

SCRIPT = Path(__file__).with_name("fill_cases.py")
ROOT = SCRIPT.parents[2]
BUNDLED_CASES = ROOT / "expected/models"
NODE_CASES = BUILD / "share/onnx-parity/onnx/node"
# ONNX has no case for these, or only cases that also need an op that the NumPy oracle lacks.
OPS_WITH_NO_NODE_CASE = {
    "ConcatFromSequence",
    "Loop",
    "MaxRoiPool",
    "Optional",
    "SequenceConstruct",
}


def fill_cases(*arguments):
    return subprocess.run([sys.executable, SCRIPT, *arguments], capture_output=True, text=True)


def softmax_case(root, opset, then="Identity", **keys):
    """ONNX's evaluator gets this model wrong before opset 13."""
    (root / "models/case").mkdir(parents=True)
    (root / "models/case/model.onnxtxt").write_text(
        f'<ir_version: 8, opset_import: ["": {opset}]>'
        "case (float[1,2,2] x) => (float[1,2,2] y)"
        f"{{ shares = Softmax <axis = 1> (x)  y = {then} (shares) }}"
    )
    x = {"type": "float32", "shape": [1, 2, 2], "values": [0, 0, 0, 0]}
    path = root / "expected/models/case.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({**keys, "data_sets": [{"inputs": {"x": x}}]}))
    return path


def test_every_bundled_case_has_the_outputs_of_its_oracles():
    result = fill_cases("--check")
    assert result.returncode == 0, result.stderr


def test_every_bundled_case_has_two_oracles():
    paths = BUNDLED_CASES.glob("*.json")
    origins = {path.stem: json.loads(path.read_bytes())["origin"] for path in paths}
    assert origins
    assert [name for name, origin in origins.items() if len(origin["sources"]) < 2] == []


@pytest.mark.parametrize(
    ("opset", "excused", "value", "oracles"),
    [
        (13, {}, 0.5, ["onnx.reference", "onnxruntime"]),
        (11, {"onnx.reference": "It uses one axis."}, 0.25, ["onnxruntime", "spec_numpy"]),
    ],
)
def test_it_writes_outputs_and_their_origin(tmp_path, opset, excused, value, oracles):
    path = softmax_case(tmp_path, opset, origin={"excused": excused})
    assert fill_cases("--root", tmp_path).returncode == 0
    case = json.loads(path.read_text())
    assert case["data_sets"][0]["outputs"]["y"]["values"] == [value] * 4
    assert list(case["origin"]["sources"]) == oracles


@pytest.mark.parametrize(
    ("opset", "excused", "cause"),
    [
        (11, {}, "the oracles disagree"),
        (11, {"onnx.reference": " "}, "with a reason"),
        (11, {"onnx.reference": "Wrong.", "onnxruntime": "Wrong."}, "Change the model"),
        (11, {"spec_numpy": "Wrong."}, "not 'spec_numpy'"),
        (13, {"onnx.reference": "It uses one axis."}, "is excused, but it agrees"),
    ],
)
def test_it_refuses_what_it_cannot_trust(tmp_path, opset, excused, cause):
    path = softmax_case(tmp_path, opset, origin={"excused": excused})
    before = path.read_text()
    result = fill_cases("--root", tmp_path)
    assert result.returncode == 1
    assert cause in result.stderr
    assert path.read_text() == before


def test_it_refuses_a_case_with_one_oracle_and_says_what_to_add(tmp_path):
    path = softmax_case(tmp_path, 11, "Atanh", origin={"excused": {"onnx.reference": "One axis."}})
    before = path.read_text()
    result = fill_cases("--root", tmp_path)
    assert result.returncode == 1
    assert "needs two oracles and has one" in result.stderr
    assert "Atanh is not implemented. Add that to expected/oracle/spec_numpy/" in result.stderr
    assert path.read_text() == before


def test_the_numpy_oracle_catches_an_excuse_for_the_one_that_was_right(tmp_path):
    path = softmax_case(tmp_path, 11, origin={"excused": {"onnxruntime": "Wrong."}})
    before = path.read_text()
    result = fill_cases("--root", tmp_path)
    assert result.returncode == 1
    headline, evaluator, substitute = result.stderr.splitlines()[-3:]
    assert "the oracles disagree" in headline
    assert "onnx.reference" in evaluator and "[0.5, 0.5, 0.5, 0.5]" in evaluator
    assert "spec_numpy" in substitute and "[0.25, 0.25, 0.25, 0.25]" in substitute
    assert path.read_text() == before


def test_check_rejects_an_edited_output(tmp_path):
    path = softmax_case(tmp_path, 13)
    fill_cases("--root", tmp_path)
    assert fill_cases("--root", tmp_path, "--check").returncode == 0
    path.write_text(path.read_text().replace("0.5]", "0.5001]"))
    assert fill_cases("--root", tmp_path, "--check").returncode == 1


@pytest.mark.parametrize(
    ("opset", "node", "missing"),
    [
        (13, "y = Atanh (x)", "Atanh"),
        (13, "y = other.Tanh (x)", "other.Tanh"),
        (5, "y = Add (x, x)", "Add in opset 5"),
        (14, "y = RNN <clip = 1.0> (x, x, x)", "RNN with the attribute clip"),
        (13, "y = Shape <start = 1> (x)", "Shape with the attribute start"),
        (9, "y, m, v = BatchNormalization (x, x, x, x, x)", "BatchNormalization with 3 outputs"),
        (13, "y = Cast <to = 8> (x)", "Cast from float32 to object"),
    ],
)
def test_the_numpy_oracle_names_what_it_does_not_implement(opset, node, missing):
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": {opset}]> g (float[1] x) => (y) {{ {node} }}'
    )
    with pytest.raises(NotImplementedError, match=f"^{missing} is not implemented$"):
        spec_numpy.run(model, {"x": np.ones(1, np.float32)})


def read_values(folder, prefix, infos):
    readers = {
        "tensor_type": (onnx.TensorProto, onnx.numpy_helper.to_array),
        "sequence_type": (onnx.SequenceProto, onnx.numpy_helper.to_list),
        "optional_type": (onnx.OptionalProto, onnx.numpy_helper.to_optional),
    }
    values = {}
    for i, info in enumerate(infos):
        message, convert = readers[info.type.WhichOneof("value")]
        values[info.name] = convert(message.FromString((folder / f"{prefix}_{i}.pb").read_bytes()))
    return values


def assert_matches(got, want, where):
    if want is None:
        assert got is None, where
    elif isinstance(want, list):
        assert isinstance(got, list) and len(got) == len(want), where
        for pair in zip(got, want, strict=True):
            assert_matches(*pair, where)
    else:
        assert (got.dtype, got.shape) == (want.dtype, want.shape), where
        if is_float(type_name(want)):
            # These are the tolerances of ONNX's own runner.
            relative = 2**-6 if type_name(want) == "bfloat16" else 1e-3
            got, want = got.astype(float), want.astype(float)
            np.testing.assert_allclose(got, want, rtol=relative, atol=1e-7, err_msg=where)
        else:
            np.testing.assert_array_equal(got, want, err_msg=where)


def test_the_numpy_oracle_passes_onnxs_node_cases():
    passed, ops_seen = 0, set()
    for data in sorted(NODE_CASES.glob("*/test_data_set_0")):
        model = onnx.load(data.with_name("model.onnx"))
        ops = {node.op_type for node in model.graph.node}
        if not ops <= spec_numpy.OPS.keys():
            continue
        try:
            got = spec_numpy.run(model, read_values(data, "input", model.graph.input))
        except NotImplementedError:
            continue
        want = read_values(data, "output", model.graph.output)
        assert_matches(got, list(want.values()), data.parent.name)
        passed += 1
        ops_seen |= ops
    assert passed >= 280
    assert spec_numpy.OPS.keys() - ops_seen == OPS_WITH_NO_NODE_CASE


def test_the_numpy_oracle_also_passes_bundled_cases_that_do_not_need_it():
    passed = 0
    for path in sorted(BUNDLED_CASES.glob("*.json")):
        case = json.loads(path.read_bytes())
        if "spec_numpy" in case["origin"]["sources"]:
            continue
        text = (ROOT / "models" / path.stem / "model.onnxtxt").read_text(encoding="utf-8")
        model = onnx.parser.parse_model(text)
        with contextlib.suppress(NotImplementedError):
            for data in case["data_sets"]:
                got = spec_numpy.run(model, {k: decode(v) for k, v in data["inputs"].items()})
                want = [decode(data["outputs"][output.name]) for output in model.graph.output]
                assert_matches(got, want, path.stem)
            passed += 1
    assert passed >= 15
