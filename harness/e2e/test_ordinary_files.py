"""Files as exporters, model zoos and editors leave them give the right result."""

import json
import os

import numpy as np
import onnx
import pytest
from external_support import external_data_case
from onnx import TensorProto, helper, numpy_helper
from support import SUB, f32, model_from, set_external_data, text_case, write_case

A, B, DIFFERENCE = f32(5, 7), f32(1, 2), f32(4, 5)
WRONG = -DIFFERENCE


@pytest.fixture
def verdicts(parity):
    def of(path, *more):
        results = parity("run", path, "--backend", "cpu", "--backend", "vulkan", *more).results
        return {result["verdict"] for result in results}

    return of


def list_weight_as_input(model):
    model.ir_version = 3
    model.graph.input.insert(0, helper.make_tensor_value_info("w", TensorProto.FLOAT, [2]))
    model.graph.initializer.append(numpy_helper.from_array(B, "w"))
    model.graph.node[0].input[1] = "w"


def use_typed_field(model):
    model.graph.initializer.append(helper.make_tensor("w", TensorProto.FLOAT, [2], B))
    model.graph.node[0].input[1] = "w"


def omit_optional_input(model):
    model.graph.node[0].output[0] = "d"
    model.graph.initializer.append(numpy_helper.from_array(np.float32(99), "high"))
    model.graph.node.append(helper.make_node("Clip", ["d", "", "high"], ["y"]))


def spell_out_domain(model):
    model.opset_import[0].domain = model.graph.node[0].domain = "ai.onnx"


@pytest.mark.parametrize(
    "edit",
    [
        list_weight_as_input,
        use_typed_field,
        omit_optional_input,
        spell_out_domain,
    ],
)
def test_a_model_written_another_way(verdicts, tmp_path, edit):
    model = model_from(SUB)
    edit(model)
    assert verdicts(write_case(tmp_path / "right", model, [A, B], [DIFFERENCE])) == {"pass"}
    assert verdicts(write_case(tmp_path / "wrong", model, [A, B], [WRONG])) == {"mismatch"}


@pytest.mark.parametrize("code", ["f2", "f8", "i1", "u2", "i4", "u4", "i8", "u8", "?", "O"])
def test_a_typed_field_equals_raw_data(parity, tmp_path, code):
    values = np.array(["a", "é"] if code == "O" else [0, -3]).astype(code)
    element = helper.np_dtype_to_tensor_dtype(values.dtype)
    weight = helper.make_tensor("w", element, [2], values)
    assert not weight.raw_data
    output = helper.make_tensor_value_info("y", element, [2])
    graph = helper.make_graph([helper.make_node("Identity", ["w"], ["y"])], "g", [], [output])
    graph.initializer.append(weight)
    case = write_case(tmp_path / "c", helper.make_model(graph), [], [values])
    assert parity("run", case, "--backend", "cpu").result["verdict"] == "pass"


def test_twelve_inputs_keep_their_order(verdicts, tmp_path):
    names = [f"x{i}" for i in range(12)]
    ports = ", ".join(f"float[1] {name}" for name in names)
    model = f"g ({ports}) => (float[12] y) {{ y = Concat <axis = 0> ({', '.join(names)}) }}"
    case = write_case(tmp_path / "c", model, [f32(i) for i in range(12)], [f32(*range(12))])
    assert verdicts(case) == {"pass"}


def test_names_in_the_files_come_before_their_numbers(verdicts, tmp_path):
    case = write_case(tmp_path / "c", SUB, [], [DIFFERENCE])
    for position, (name, array) in enumerate((("b", B), ("a", A))):
        tensor = numpy_helper.from_array(array, name)
        onnx.save_tensor(tensor, case / f"test_data_set_0/input_{position}.pb")
    assert verdicts(case) == {"pass"}


def test_a_model_of_another_name_with_external_data_in_an_odd_path(verdicts, tmp_path):
    case = external_data_case(tmp_path / "mes modèles")
    (case / "model.onnx").rename(case / "réseau v2.onnx")
    assert verdicts(case) == {"pass"}
    assert verdicts(case / "réseau v2.onnx") == {"unverified", "pass"}


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_external_data_may_be_a_link_within_the_folder(verdicts, tmp_path, link):
    case = external_data_case(tmp_path)
    (case / "store").mkdir()
    (case / "store/blob").write_bytes(f32(10, 20).tobytes())
    link(case / "store/blob", case / "weights")
    set_external_data(case, location="weights")
    assert verdicts(case) == {"pass"}


def test_external_data_at_an_offset_past_4_gb(verdicts, tmp_path):
    case = external_data_case(tmp_path)
    with (case / "weights").open("wb") as sparse_file:
        sparse_file.seek(2**32 + 8)
        sparse_file.write(f32(10, 20).tobytes())
    set_external_data(case, location="weights", offset=2**32 + 8, length=8)
    assert verdicts(case) == {"pass"}


NPZ_LAYOUTS = {
    "by name": lambda y: {"y": y, "b": B, "a": A},
    "by number": lambda y: {"input_1": B, "input_0": A, "output_0": y},
    "stacked": lambda y: {"inputs": [A, B], "outputs": [y]},
    "big-endian, in Fortran order": lambda y: {
        "inputs": np.asfortranarray([A, B], ">f4"),
        "outputs": [y],
    },
}


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("layout", NPZ_LAYOUTS)
def test_each_npz_file_is_a_data_set(parity, tmp_path, save, layout):
    onnx.save(model_from(SUB), tmp_path / "net.onnx")
    save(tmp_path / "test_data_0.npz", **NPZ_LAYOUTS[layout](DIFFERENCE))
    assert parity("run", tmp_path, "--backend", "cpu").result["verdict"] == "pass"
    save(tmp_path / "test_data_1.npz", **NPZ_LAYOUTS[layout](WRONG))
    result = parity("run", tmp_path, "--backend", "cpu").result
    assert result["verdict"] == "mismatch"
    assert result["message"].startswith("test_data_1.npz: y[")


@pytest.mark.parametrize(
    ("element", "saved", "want"),
    [
        ("string", np.array([["é😀", ""], ["a b", "c"]]).T, [["é😀", "a b"], ["", "c"]]),
        ("string", np.array(["é", "ab"], ">U2"), ["é", "ab"]),
        ("string", np.array([b"a", b"abc"]), ["a", "abc"]),
        ("bool", np.array([True, False]), None),
        ("float16", np.array(1.5, ">f2"), np.float16(1.5)),
        ("int8", np.zeros((0, 3), np.int8), None),
        ("int64", np.arange(300_000), None),
    ],
)
def test_numpy_arrays_equal_tensor_protos(parity, tmp_path, element, saved, want):
    """The weight comes through protobuf, so a misread of the archive cannot cancel out."""
    model = model_from(f"g () => ({element}[] y) {{ y = Identity(w) }}")
    want = saved if want is None else np.array(want, object if element == "string" else None)
    model.graph.initializer.append(numpy_helper.from_array(want, "w"))
    onnx.save(model, tmp_path / "model.onnx")
    np.savez_compressed(tmp_path / "test_data_0.npz", y=saved)
    assert parity("run", tmp_path, "--backend", "cpu").result["verdict"] == "pass"


def test_an_npz_file_may_replace_an_initializer(verdicts, tmp_path):
    model = model_from(SUB)
    model.graph.initializer.append(numpy_helper.from_array(f32(9, 9), "b"))
    onnx.save(model, tmp_path / "model.onnx")
    np.savez(tmp_path / "test_data_0.npz", a=A, y=A - 9)
    np.savez(tmp_path / "test_data_1.npz", a=A, b=B, y=DIFFERENCE)
    assert verdicts(tmp_path) == {"pass"}


@pytest.mark.parametrize(
    ("name", "text", "verdict"),
    [
        ("data.json", '{"model_name": "m", "rtol": 0.02}', "pass"),
        ("data.json", '{"rtol": 0.005}', "mismatch"),
        ("data.json", '\ufeff{\r\n"atol": 0.06\r\n}', "pass"),
        ("config.txt", "per_sample_tolerance:0.06\npost_processing:true", "pass"),
        ("config.txt", "per_sample_tolerance:0.02", "mismatch"),
        ("config.txt", "\ufeffrelative_per_sample_tolerance: 2e-2 # Noisy\r\n\r\n", "pass"),
        ("config.txt", "# per_sample_tolerance:1", "mismatch"),
    ],
)
def test_a_folder_sets_its_tolerance(verdicts, tmp_path, name, text, verdict):
    case = write_case(tmp_path / "c", SUB, [A, B], [DIFFERENCE * 1.01])
    (case / name).write_bytes(text.encode())
    assert verdicts(case) == {verdict}


def test_config_txt_counts_where_data_json_is_silent(verdicts, tmp_path):
    case = write_case(tmp_path / "c", SUB, [A, B], [DIFFERENCE * 1.01])
    (case / "config.txt").write_text("per_sample_tolerance:0.06")
    (case / "data.json").write_text('{"model_name": "m"}')
    assert verdicts(case) == {"pass"}


def test_a_text_case_saved_on_windows(verdicts, tmp_path):
    case, data = text_case(tmp_path)
    data.write_text(json.dumps(json.loads(data.read_text()), indent=2))
    for path in (case / "model.onnxtxt", data):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert verdicts(case) == {"pass"}
