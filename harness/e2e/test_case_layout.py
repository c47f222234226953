"""No file of a case is passed over, or read as something else, in silence."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import SUB, f32, i64, model_from, text_case, write_case

A, B, DIFFERENCE = f32(5, 7), f32(1, 2), f32(4, 5)


@pytest.fixture
def case(tmp_path):
    return write_case(tmp_path / "suite/sub", SUB, [A, B], [DIFFERENCE])


@pytest.fixture
def outcome(parity):
    def of(path, *more):
        result = parity("run", path, "--backend", "cpu", *more).result
        return f"{result['verdict']}: {result['message']}"

    return of


def save(case, file, message):
    (case / "test_data_set_0" / file).write_bytes(message.SerializeToString())


@pytest.mark.parametrize(
    ("declared", "node"),
    [("seq(float[2])", "SequenceEmpty()"), ("optional(float[2])", "Optional<type = float[2]>()")],
)
def test_a_tensor_is_not_an_empty_container(outcome, tmp_path, declared, node):
    case = write_case(tmp_path / "c", f"g () => ({declared} y) {{ y = {node} }}", [], [f32(9, 9)])
    assert outcome(case).startswith("invalid: test_data_set_0/output_0.pb: the file is not the")


def test_names_match_inputs_of_different_kinds(outcome, tmp_path):
    model = "g (seq(float[2]) s, int64 i) => (float[2] y) { y = SequenceAt(s, i) }"
    case = write_case(tmp_path / "c", model, [], [B])
    save(case, "input_0.pb", numpy_helper.from_array(np.array(1), "i"))
    save(case, "input_1.pb", numpy_helper.from_list([A, B], "s"))
    assert outcome(case).startswith("pass")


def test_a_name_may_not_contradict_its_number(outcome, case):
    save(case, "input_0.pb", numpy_helper.from_array(A, "b"))
    assert outcome(case).endswith('input_0.pb: its name says "b", and its number says "a"')


def test_outputs_in_a_folder_of_another_name_are_compared(outcome, case):
    write_case(case, SUB, [A, B], [-DIFFERENCE], data_set=1)
    (case / "test_data_set_1").rename(case / "run2")
    assert outcome(case).startswith("mismatch: run2: ")


@pytest.mark.parametrize("name", ["test_data_set_1", "data.json", "config.txt"])
def test_a_broken_link_in_a_case(outcome, case, name):
    (case / name).symlink_to("absent")
    assert outcome(case).startswith("invalid")
    assert name in outcome(case)


def test_a_search_says_what_it_passes_over(parity, case):
    suite = case.parent
    (suite / "moved").symlink_to("absent")
    (suite / "circle").symlink_to("circle")
    (suite / "zoo").mkdir()
    onnx.save(model_from(SUB), suite / "zoo/net.onnx")
    run = parity("run", suite, "--backend", "cpu")
    assert run.result["verdict"] == "pass"
    for name in ("moved", "circle", "zoo"):
        assert f"{suite / name} is passed over" in run.stderr


def test_a_model_file_runs_bare_and_says_so(parity, case):
    run = parity("run", case / "model.onnx", "--backend", "cpu")
    assert "test_data_set_0 is passed over" in run.stderr


def test_a_suite_may_be_called_test_data_sets(outcome, tmp_path):
    write_case(tmp_path / "root/test_data_sets/c", SUB, [A, B], [DIFFERENCE])
    assert outcome(tmp_path / "root").startswith("pass")


def test_a_broken_bare_model_does_not_stop_its_neighbour(parity, tmp_path):
    onnx.save(model_from(SUB.replace("[2]", "[N]")), tmp_path / "sound.onnx")
    (tmp_path / "cut.onnx").write_bytes((tmp_path / "sound.onnx").read_bytes()[:-3])
    run = parity("run", "cut.onnx", "sound.onnx", "--dim", "N=2", "--backend", "cpu")
    assert [result["verdict"] for result in run.results] == ["invalid", "pass"]


def test_one_term_of_a_tolerance_does_not_loosen_an_exact_case(outcome, tmp_path):
    model = "g (float[1] x) => (float[1] y) { y = Identity(x) }"
    case = write_case(tmp_path / "c", model, [f32(3)], [f32(3.002)])
    for text, verdict in (('{"atol": 1e-9}', "mismatch"), ('{"atol": 0.01}', "pass")):
        (case / "data.json").write_text(text)
        assert outcome(case).startswith(verdict)


def test_float64_rtol_holds_beside_another_term_and_yields_to_an_override(outcome, tmp_path):
    a, b = A.astype(float), B.astype(float)
    case = write_case(tmp_path / "s/c", SUB.replace("float", "double"), [a, b], [a - b + 1e-5])
    (case / "data.json").write_text('{"float64_rtol": 1e-9, "atol": 1e-12}')
    assert outcome(case).startswith("mismatch")
    override = {"case": "s/c", "rtol": 1e-4, "reason": "Noisy."}
    (tmp_path / "cpu.json").write_text(json.dumps({"schema": 1, "tolerances": [override]}))
    assert outcome(case, "--expected", tmp_path).startswith("pass")


@pytest.mark.parametrize("key", ["rtoll", "RTOL", "tolerances"])
def test_a_mistyped_tolerance_key(outcome, case, key):
    (case / "data.json").write_text(json.dumps({key: 1e-6}))
    assert outcome(case).endswith(f'key "{key}" is not rtol, atol, float64_rtol or tolerance')


def test_an_output_of_another_type_than_declared_cannot_pass(outcome, tmp_path):
    case = write_case(tmp_path / "c", SUB.replace("float[2] y", "int64[2] y"), [A, B], [DIFFERENCE])
    assert outcome(case).endswith('output "y" is float32, and the model declares int64')


def test_two_initializers_of_one_name(outcome, tmp_path):
    model = model_from("g () => (int64[1] y) { y = Neg(w) }")
    model.graph.initializer.extend([numpy_helper.from_array(i64(1), "w")] * 2)
    assert outcome(write_case(tmp_path / "c", model, [], [i64(-1)])).endswith("declared twice")


def test_a_number_in_json_does_not_overflow_to_infinity(outcome, tmp_path):
    case, data = text_case(tmp_path)
    data.write_text(data.read_text().replace("[3, 3]", "[5e50, 3]"))
    assert outcome(case).endswith("does not fit float32")


def test_a_text_case_names_the_data_that_it_lacks(outcome, tmp_path):
    case, data = text_case(tmp_path)
    data.unlink()
    assert outcome(case).endswith(str(data))
