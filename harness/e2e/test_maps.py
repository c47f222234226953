"""Maps, and sequences of them, as the inputs and outputs of cases and of backends."""

import json

import numpy as np
import onnx
import pytest
from external_support import compile_plugin, needs_onnxruntime
from onnx import TensorProto, helper, numpy_helper
from support import f32

FLOAT = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
BY_NAME = helper.make_map_type_proto(TensorProto.STRING, FLOAT)
PETS = {"dog": np.float32(1), "cat": np.float32(2), "eel": np.float32(3)}

CHANGING_BACKEND = """
import os
import numpy as np

class Prepared:
    def run(self, inputs):
        return [eval(os.environ["CHANGE"], {"np": np, "x": inputs[0]})]

def prepare(model, device):
    return Prepared()
"""


def returning_its_input(kind):
    port = helper.make_value_info("x", kind)
    graph = helper.make_graph([], "g", [port], [port])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


def map_proto(keys, values):
    key_type = TensorProto.STRING if keys and isinstance(keys[0], str) else TensorProto.INT64
    tensors = [numpy_helper.from_array(np.asarray(value)) for value in values]
    proto = onnx.MapProto(name="x", key_type=key_type)
    proto.values.CopyFrom(helper.make_sequence("", onnx.SequenceProto.TENSOR, tensors))
    if key_type == TensorProto.STRING:
        proto.string_keys.extend(key.encode() for key in keys)
    else:
        proto.keys.extend(keys)
    return proto


def write_map_case(folder, kind, given, expected=None):
    (folder / "test_data_set_0").mkdir(parents=True)
    onnx.save(returning_its_input(kind), folder / "model.onnx")
    for name, proto in (("input_0.pb", given), ("output_0.pb", expected or given)):
        (folder / "test_data_set_0" / name).write_bytes(proto.SerializeToString())
    return folder


@pytest.fixture
def pets(tmp_path):
    (tmp_path / "changing.py").write_text(CHANGING_BACKEND)
    return write_map_case(tmp_path / "pets", BY_NAME, map_proto(list(PETS), PETS.values()))


@pytest.mark.parametrize("backend", ["cpu", "vulkan", "python:changing"])
def test_maps_pass_through(parity, tmp_path, pets, backend):
    text = helper.make_tensor_type_proto(TensorProto.STRING, [])
    wide = helper.make_tensor_type_proto(TensorProto.DOUBLE, [1])
    one = map_proto(list(PETS), PETS.values())
    for name, (kind, proto) in {
        "to_text": (
            helper.make_map_type_proto(TensorProto.INT64, text),
            map_proto([2**40, -1], ["é", ""]),
        ),
        "empty": (helper.make_map_type_proto(TensorProto.INT64, wide), map_proto([], [])),
        "sequence": (
            helper.make_sequence_type_proto(BY_NAME),
            helper.make_sequence("x", onnx.SequenceProto.MAP, [one, one]),
        ),
        "optional": (
            helper.make_optional_type_proto(BY_NAME),
            helper.make_optional("x", onnx.OptionalProto.MAP, one),
        ),
    }.items():
        write_map_case(tmp_path / name, kind, proto)
    run = parity("run", tmp_path, "--backend", f"b={backend}", env={"CHANGE": "x"})
    assert [result["verdict"] for result in run.results] == ["pass"] * 5, run.stdout


@pytest.mark.parametrize(
    ("change", "cause", "message"),
    [
        ("dict(reversed(x.items()))", None, "every output matches"),
        ("{k: float(v) for k, v in x.items()}", None, "every output matches"),
        ("x | {'dog': 1.5}", "dtype", "got type float64, want float32"),
        ("x | {'dog': np.float32(1.5)}", "value", 'x["dog"]: got 1.5, want 1 '),
        ("dict(zip(x, reversed(x.values())))", "value", 'x["cat"]: got 3, want 2 '),
        ("{k: x[k] for k in ('cat', 'eel')}", "shape", 'x: key "dog" is missing'),
        ("{}", "shape", 'x: key "cat" is missing'),
        ("x | {'fox': x['cat']}", "shape", 'x: key "fox" is not expected'),
        ("x | {b'dog': x['dog']}", "shape", 'x: key "dog" is repeated'),
        ("dict(enumerate(x.values()))", "dtype", "got keys of int64, want string"),
        ("[x]", "dtype", "got a sequence, want a map"),
    ],
)
def test_maps_are_compared_by_key(parity, pets, change, cause, message):
    result = parity("run", pets, "--backend", "b=python:changing", env={"CHANGE": change}).result
    assert (result["verdict"], result.get("cause")) == ("mismatch" if cause else "pass", cause)
    assert message in result["message"]


@pytest.mark.parametrize(
    ("proto", "verdict", "message"),
    [
        (map_proto(["a", "a"], f32(1, 2)), "invalid", 'key "a" twice'),
        (map_proto(["a", "b"], f32(1)), "invalid", "has 2 keys, and values of shape [1]"),
        (map_proto([1], f32(1)), "invalid", "maps int64 to float32, and the model takes string"),
        (map_proto(["a", "b"], [np.float32(1), 2]), "invalid", "both float32 and int64"),
        (numpy_helper.from_array(f32(1), "x"), "invalid", "not the onnx.MapProto"),
        (map_proto(["a"], [f32(1, 2)]), "unsupported", "single numbers or strings"),
    ],
)
def test_a_broken_map_file(parity, tmp_path, proto, verdict, message):
    case = write_map_case(tmp_path / "case", BY_NAME, proto)
    result = parity("run", case, "--backend", "cpu").result
    assert result["verdict"] == verdict
    assert message in result["message"]


def test_a_map_in_json(parity, tmp_path):
    def entries(keys, values):
        return {
            "keys": {"type": "string", "shape": [2], "values": keys},
            "values": {"type": "float32", "shape": [2], "values": values},
        }

    (tmp_path / "expected/suite").mkdir(parents=True)
    for name, values in (("right", [2, 1]), ("wrong", [1, 2])):
        (tmp_path / "suite" / name).mkdir(parents=True)
        onnx.save(returning_its_input(BY_NAME), tmp_path / "suite" / name / "model.onnx")
        data = {
            "inputs": {"x": entries(["a", "b"], [1, 2])},
            "outputs": {"x": entries(["b", "a"], values)},
        }
        text = json.dumps({"schema": 1, "data_sets": [data]})
        (tmp_path / f"expected/suite/{name}.json").write_text(text)
    run = parity("run", "suite", "--backend", "cpu")
    assert [result["verdict"] for result in run.results] == ["pass", "mismatch"]


def test_a_plugin_is_fed_maps_only_if_it_asks(parity, tmp_path, pets):
    arguments = ("run", pets, "--backend", f"e=plugin:{compile_plugin(tmp_path)}")
    refused = parity(*arguments).result
    assert refused["verdict"] == "unsupported"
    assert 'input "x" holds a map' in refused["message"]
    assert parity(*arguments, "--backend-option", "e.fault=takes_maps").result["verdict"] == "pass"


@needs_onnxruntime
def test_a_bare_model_gets_a_seeded_map_and_triage_writes_it(parity, tmp_path, pets):
    onnx.save(returning_its_input(BY_NAME), tmp_path / "bare.onnx")
    assert parity("run", "bare.onnx", "--backend", "onnxruntime").result["verdict"] == "pass"
    wrong = {"CHANGE": "{k: v + 1 for k, v in x.items()}"}
    found = parity("triage", "bare.onnx", "--backend", "b=python:changing", env=wrong).result
    assert found["verdict"] == "mismatch"
    assert parity("run", found["repro"], "--backend", "cpu").result["verdict"] == "pass"
