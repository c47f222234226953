"""Triage, from a whole model to one node and a case that repeats the fault."""

from pathlib import Path

import onnx
import pytest
from faulty_backend import FAULTS, op_of
from support import f32, i64, model_from, write_case

FAULTY = ["--backend", "python:faulty_backend"]


def with_fault(fault):
    return {"PYTHONPATH": str(Path(__file__).parent), "FAULT": fault}


def long_model(folder, middle):
    """Over 120 nodes. Those in the middle read a and b, and make m."""

    def chain(start, end):
        names = [start, *(f"{end}{i}" for i in range(59)), end]
        ops = ["Sinh", "Asinh"]
        return [f"{names[i + 1]} = {ops[i % 2]}({names[i]})" for i in range(60)]

    nodes = "\n".join([*chain("x", "a"), middle, *chain("m", "y")])
    text = f"g (float[4, 4] x, float[4, 4] b) => (float[?, ?] y) {{ {nodes} }}"
    onnx.save(model_from(text), folder / "long.onnx")
    return folder / "long.onnx"


def repro_ops(run):
    model = onnx.load(run.out / "repro" / "model.onnx")
    onnx.checker.check_model(model)
    text = onnx.parser.parse_model((run.out / "repro" / "model.onnxtxt").read_text())
    assert len(text.graph.node) == len(model.graph.node)
    return [node.op_type for node in model.graph.node]


@pytest.mark.parametrize("call", FAULTS)
def test_one_wrong_op_among_many_is_named_and_cut_out(parity, tmp_path, call):
    model = long_model(tmp_path, f"m = {call}")
    timeout = ["--timeout", 5] if call == "Tan(a)" else []
    run = parity("triage", model, *FAULTY, *timeout, env=with_fault(call))
    assert run.status == 1
    assert run.result["node"] == {"name": "60", "op": op_of(call)}
    assert repro_ops(run) == [op_of(call)]
    assert parity("run", run.out / "repro", "--backend", "cpu").result["verdict"] == "pass"


@pytest.mark.parametrize(
    ("call", "cause"),
    [("Add(a, b)", "value"), ("Erf(a)", "non-finite"), ("Concat<axis = 0>(a, b)", "shape")],
)
def test_run_names_the_cause_and_the_node_too(parity, tmp_path, call, cause):
    result = parity(
        "run", long_model(tmp_path, f"m = {call}"), *FAULTY, env=with_fault(call)
    ).result
    assert (result["cause"], result["node"]["op"]) == (cause, op_of(call))


def repro_inputs(run):
    paths = sorted((run.out / "repro" / "test_data_set_0").glob("input_*.pb"))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(path)).tolist() for path in paths]


def test_shapes_and_values_shrink_to_the_element_that_fails(parity, tmp_path):
    x = f32(*range(2, 122)).reshape(3, 40)
    x[1, 17] = -2.75
    model = "g (float[3, 40] x) => (float[3, 40] y) { y = Relu(x) }"
    case = write_case(tmp_path / "c", model, [x], [x.clip(0)])
    run = parity("triage", case, *FAULTY, env=with_fault("Relu(a)"))
    assert repro_inputs(run) == [[[-3]]]
    assert parity("run", run.out / "repro", "--backend", "onnxruntime").status == 0


def test_operands_shrink_together(parity, tmp_path):
    a = f32(*range(2, 37)).reshape(5, 7)
    model = "g (float[5, 7] a, float[5, 7] b) => (float[5, 7] y) { y = Add(a, b) }"
    case = write_case(tmp_path / "c", model, [a, a], [a + a])
    run = parity("triage", case, *FAULTY, env=with_fault("Add(a, b)"))
    assert repro_inputs(run) == [[[1]], [[1]]]


def test_a_wrong_fusion_shrinks_to_its_nodes(parity, tmp_path):
    model = long_model(tmp_path, "p = Mul(a, b)\n m = Add(p, b)")
    run = parity("triage", model, *FAULTY, env=with_fault("fusion"))
    assert run.result["cause"] == "value"
    assert repro_ops(run) == ["Mul", "Add"]


def test_an_external_reference_can_find_a_fault_of_its_own(parity, tmp_path):
    model = long_model(tmp_path, "m = Relu(a)")
    arguments = ["--backend", "cpu", "--reference", "python:faulty_backend"]
    run = parity("triage", model, *arguments, env=with_fault("Relu(a)"))
    assert run.result["node"]["op"] == "Relu"


def test_a_sound_backend_leaves_no_repro(parity, tmp_path):
    run = parity("triage", long_model(tmp_path, "m = Add(a, b)"), "--backend", "vulkan")
    assert (run.status, run.result["verdict"], run.result["placement"]) == (0, "pass", "device")
    assert len(run.result["node_errors"]) == 121
    assert not (run.out / "repro").exists()


def test_narrowing_is_cut_down_to_the_node_that_overflows(parity, tmp_path):
    model = (
        "g (int64[1] a, int64[1] m) => (int64[1] y) { n = Abs(a)\n p = Mul(n, n)\n y = Mod(p, m) }"
    )
    case = write_case(tmp_path / "c", model, [i64(100_000), i64(7)], [i64(10**10 % 7)])
    run = parity("triage", case, "--backend", "vulkan")
    assert (run.result["cause"], run.result["node"]["op"]) == ("narrowing", "Mul")
    assert repro_ops(run) == ["Mul"]


def test_float64_held_as_f32_is_narrowing(parity, tmp_path):
    model = "g (double[1] a, double[1] b) => (double[1] y) { s = Add(a, b)\n y = Sub(s, a) }"
    case = write_case(tmp_path / "c", model, [[1e9], [1.0]], [[1.0]])
    result = parity("run", case, "--backend", "vulkan").result
    assert (result["cause"], result["node"]["op"]) == ("narrowing", "Add")


def test_the_node_that_first_makes_a_nan_is_named(parity, tmp_path):
    model = "g (float[1] x) => (float[1] y) { n = Neg(x)\n r = Sqrt(n)\n y = Abs(r) }"
    result = parity(
        "run", write_case(tmp_path / "c", model, [f32(4)], [f32(2)]), "--backend", "cpu"
    ).result
    assert (result["cause"], result["node"]["op"]) == ("non-finite", "Sqrt")


def test_cancellation_is_precision_and_says_which_side_is_nearer(parity, tmp_path):
    model = "g (float[1] a, float[1] b) => (float[1] y) { s = Add(a, b)\n y = Sub(s, a) }"
    case = write_case(tmp_path / "c", model, [f32(1e6), f32(0.3)], [f32(0.3)])
    result = parity("run", case, "--backend", "cpu", "--tolerance", "onnx").result
    assert result["cause"] == "precision"
    assert "the expected output is nearer" in result["message"]


def test_one_broken_op_is_one_group_with_its_smallest_case_first(parity, tmp_path):
    add = "g (float[1] x) => (float[1] y) { y = Add(x, x) }"
    longer = "g (float[1] x) => (float[1] y) { n = Neg(x)\n s = Add(n, n)\n y = Abs(s) }"
    write_case(tmp_path / "s" / "a_long", longer, [f32(1)], [f32(2)])
    write_case(tmp_path / "s" / "b_short", add, [f32(1)], [f32(2)])
    text = parity("run", "s", *FAULTY, env=with_fault("Add(a, b)")).stdout
    assert "value, Add: 2 cases" in text
    assert text.index("s/b_short") < text.index("s/a_long")


def test_triage_never_replaces_the_case_that_it_was_given(parity, tmp_path):
    case = write_case(
        tmp_path / "o" / "repro",
        "g (float[1] x) => (float[1] y) { y = Neg(x) }",
        [f32(1)],
        [f32(-1)],
    )
    assert parity("triage", case, "--backend", "cpu", "--out", "o").status == 2
    assert (case / "model.onnx").exists()


def test_a_nan_is_a_mismatch_even_beside_a_non_finite_reference_output(parity, tmp_path):
    model = """g (float[16] x) => (float[16] y, float[16] z) {
        y = Erf(x)
        s = Sub(x, x)
        z = Div(x, s)
    }"""
    onnx.save(model_from(model), tmp_path / "m.onnx")
    result = parity("run", "m.onnx", *FAULTY, env=with_fault("Erf(a)")).result
    assert (result["verdict"], result["cause"]) == ("mismatch", "non-finite")


def test_a_failure_on_the_reference_itself_gets_a_minimal_case(parity, tmp_path):
    model = "g (float[2] x) => (float[2] y) { y = Neg(x) }"
    case = write_case(tmp_path / "neg", model, [f32(1, 2)], [f32(-1, 5)])
    assert repro_ops(parity("triage", case, "--backend", "cpu")) == ["Neg"]
