"""Input at a limit runs, and input past it is refused before it takes any memory."""

import json
import resource
import subprocess

import numpy as np
import onnx
import pytest
from external_support import cached
from onnx import helper
from support import PROGRAM, environment, f32, model_from, text_case, write_case

IS_SANITIZED = cached("CMAKE_BUILD_TYPE") == "Sanitize"
HEADER = '<ir_version: 9, opset_import: ["": 18, "f": 1]>\n'


def cap_memory():
    # AddressSanitizer reserves terabytes of address space.
    if not IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


@pytest.fixture
def run(tmp_path):
    """Runs on cpu in 2 GiB, and returns each verdict with its message."""

    def on_cpu(*paths):
        options = ["--backend", "cpu", "--jobs", "1", "--out", tmp_path / "out"]
        subprocess.run(
            [PROGRAM, "run", *paths, *options],
            preexec_fn=cap_memory,
            # Each thread would take its share of the address space, on a machine with many cores.
            env=environment(OPENBLAS_NUM_THREADS="1", MALLOC_ARENA_MAX="1"),
            capture_output=True,
        )
        results = json.loads((tmp_path / "out/report.json").read_text())["results"]
        return "\n".join(f"{result['verdict']}: {result['message']}" for result in results)

    return on_cpu


def one_node(folder, node, weights):
    model = model_from(f"g (float[1,1,2] x) => (float[] y) <{weights}> {{ y = {node} }}")
    return write_case(folder, model, [f32(1, 2).reshape(1, 1, 2)], [f32(0)])


HUGE = 2**33
WIDE = 2**17


@pytest.mark.parametrize(
    ("node", "weights"),
    [
        ("ConstantOfShape(s)", f"int64[2] s = {{{WIDE}, {WIDE}}}"),
        ("ConstantOfShape(s)", f"int64[3] s = {{{HUGE}, {HUGE}, {HUGE}}}"),
        ("Expand(x, s)", f"int64[2] s = {{{HUGE}, 1}}"),
        ("Tile(x, s)", f"int64[3] s = {{{WIDE}, {WIDE}, 1}}"),
        ("Pad(x, s)", f"int64[6] s = {{0, 0, {HUGE}, 0, 0, 0}}"),
        ("Pad(x, s)", f"int64[6] s = {{{2**30}, {2**30}, 0, 0, 0, 0}}"),
        ("CenterCropPad(x, s)", f"int64[3] s = {{{2**30}, {2**30}, 2}}"),
        ('Resize(x, "", "", s)', f"int64[3] s = {{1, 1, {HUGE}}}"),
        ("Range(a, b, a)", f"int64 a = {{1}}, int64 b = {{{HUGE}}}"),
        ("OneHot(x, d, v)", f"int64 d = {{{2**32}}}, float[2] v = {{0, 1}}"),
        ("HannWindow(n)", f"int64 n = {{{HUGE}}}"),
        ("DFT <axis = 1> (x, n)", f"int64 n = {{{HUGE}}}"),
        ("MelWeightMatrix(n, n, n, f, f)", f"int64 n = {{{2**30}}}, float f = {{1}}"),
        (f"RandomNormal <shape = [{WIDE}, {WIDE}]> ()", "float unused = {0}"),
    ],
)
def test_an_op_refuses_to_make_too_large_a_tensor(run, tmp_path, node, weights):
    outcome = run(one_node(tmp_path / "c", node, weights))
    assert outcome.startswith("error: shape [")
    assert outcome.endswith("is past the limit of 4294967296 elements")


@pytest.mark.skipif(IS_SANITIZED, reason="needs a memory cap")
def test_a_tensor_within_the_limit_and_past_the_memory_costs_one_result(run, tmp_path):
    case = one_node(tmp_path / "a/c", "ConstantOfShape(s)", f"int64[1] s = {{{2**32}}}")
    first, second = run(case, "models/relu").splitlines()
    assert (first.split(";")[0], second) == ("error: out of memory", "pass: every output matches")


@pytest.mark.parametrize(
    ("dims", "cause"),
    [([HUGE], "4294967296 elements"), ([2**32], "needs 4294967296"), ([1] * 65, "limit of 64")],
)
def test_a_file_cannot_declare_too_large_a_tensor(run, tmp_path, dims, cause):
    case = one_node(tmp_path / "c", "Neg(x)", "float unused = {0}")
    tensor = onnx.TensorProto(data_type=onnx.TensorProto.FLOAT, dims=dims, float_data=[1])
    onnx.save_tensor(tensor, case / "test_data_set_0/input_0.pb")
    outcome = run(case)
    assert outcome.startswith("invalid: test_data_set_0/input_0.pb: ")
    assert outcome.endswith(cause)


def test_a_bare_model_cannot_declare_too_large_an_input(run, tmp_path):
    model = model_from(f"g (float[{WIDE}, {WIDE}] x) => (float[] y) {{ y = Neg(x) }}")
    onnx.save(model, tmp_path / "net.onnx")
    assert "past the limit" in run(tmp_path / "net.onnx")


def test_a_protobuf_file_past_2_gb_says_so(run, tmp_path):
    with (tmp_path / "net.onnx").open("wb") as sparse_file:
        sparse_file.truncate(2**31)
    assert "external data" in run(tmp_path / "net.onnx")


@pytest.mark.parametrize(("rank", "outcome"), [(64, "pass"), (65, "error: rank 65 is past")])
def test_rank(run, tmp_path, rank, outcome):
    model = f"""g () => (float y) <int64[{rank}] s = {{{", ".join("1" * rank)}}}> {{
        deep = ConstantOfShape(s)
        y = ReduceSum <keepdims = 0> (deep)
    }}"""
    assert run(write_case(tmp_path / "c", model, [], [np.float32(0)])).startswith(outcome)


def nested_ifs(depth):
    otherwise = "else_branch = e () => (float[1] z) { z = Identity(x) }"
    opening = f"y = If(c) <{otherwise}, then_branch = t () => (float[1] y) {{"
    body = opening * depth + "y = Neg(x)" + "}>" * depth
    return f"g (bool c, float[1] x) => (float[1] y) {{ {body} }}"


@pytest.mark.parametrize(
    ("depth", "name"),
    [(30, "model.onnx"), (31, "model.onnx"), (200, "model.onnx")]
    + [(30, "model.onnxtxt"), (31, "model.onnxtxt"), (20_000, "model.onnxtxt")],
)
def test_subgraph_depth(run, tmp_path, depth, name):
    case = write_case(tmp_path / "c", nested_ifs(0), [True, f32(1)], [f32(-1)])
    (case / "model.onnx").unlink()
    content = (HEADER + nested_ifs(depth)).encode()
    if name == "model.onnx":
        # Python's protobuf could not read these bytes.
        _, _, content = onnx.onnx_cpp2py_export.parser.parse_model(content.decode())
    (case / name).write_bytes(content)
    outcome = run(case)
    assert outcome.startswith("pass" if depth == 30 else f"invalid: {name}: subgraphs")
    assert outcome.endswith("matches" if depth == 30 else "nest past the limit of 30")


@pytest.mark.parametrize(
    ("depth", "calls", "outcome"),
    [(64, 1, "pass"), (65, 1, "limit of 64"), (5000, 1, "limit of 64"), (60, 2, "4194304 nodes")],
)
def test_function_calls(run, tmp_path, depth, calls, outcome):
    model = onnx.parser.parse_model(HEADER + "g (float[1] x) => (float[1] y) { y = f.F1(x) }")
    for level in range(1, depth + 1):
        op, domain = (f"F{level + 1}", "f") if level < depth else ("Neg", "")
        nodes = [helper.make_node(op, ["x"], [f"y{i}"], domain=domain) for i in range(calls)]
        model.functions.append(helper.make_function("f", f"F{level}", ["x"], ["y0"], nodes, []))
    assert outcome in run(write_case(tmp_path / "c", model, [f32(1)], [f32(-1)]))


def test_json_depth(run, tmp_path):
    case, data = text_case(tmp_path)
    data.write_text('{"schema": ' + "[" * 100_000 + "]" * 100_000 + "}")
    assert run(case).endswith("nests past the limit of 64")
