"""The adapters that ci/adapters has installed, on their real runtimes."""

import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import ROOT, Parity, environment, f32, i64, model_from, write_case

REWRITERS = ["onnxscript", "onnxslim", "onnxsim", "version-converter"]
each_runtime = pytest.mark.parametrize("name", ["rten", "onnxruntime-web"])
COMPILERS = ["tract", "mnn", "ncnn", "ncnn-vulkan", "tvm", "iree", "iree-vulkan"]
each_rewriter = pytest.mark.parametrize("name", REWRITERS)

NEGATION = "g (float[2] x) => (float[2] y) { y = Neg (x) }"
REDUNDANT = """g (float[2, 3] x) => (float[2, 3] y) <float one = {1}, float two = {2}> {
  three = Add (one, two)
  a = Transpose <perm = [1, 0]> (x)
  b = Transpose <perm = [1, 0]> (a)
  c = Identity (b)
  d = Mul (c, one)
  e = Mul (d, three)
  f = Mul (d, three)
  y = Add (e, f)
}"""
# It pads the width at its start. A tool that overlooks `axes` pads the height instead.
PAD_WITH_AXES = """g (float[1, 1, 2, 2] x) => (float[1, 1, H, W] y)
<int64[8] pads = {0, 0, 1, 0, 0, 0, 0, 0}, int64[4] axes = {0, 1, 3, 2}, float zero = {0},
 float[1, 1, 1, 1] w = {1}> {
  padded = Pad (x, pads, zero, axes)
  y = Conv (padded, w)
}"""
# The factor has one element for each column, and there are as many channels.
FACTOR_ALONG_WIDTH = """g (float[1, 1, 1, 2] x) => (float[1, 2, 1, 2] y)
<float[2, 1, 1, 1] w = {1, 1}, float[2] factor = {1, 10}> {
  copies = Conv (x, w)
  y = Mul (copies, factor)
}"""
RELU_OF_NEGATIVE_CLIP = """g (float[2] x) => (float[2] y) <float low = {-2}, float high = {-1}> {
  clipped = Clip (x, low, high)
  y = Relu (clipped)
}"""
# Before opset 13, the axis and all that follow it are taken together.
SOFTMAX = "g (float[2, 2] x) => (float[2, 2] y) { y = Softmax <axis = 0> (x) }"


def if_installed(name, *values):
    """ci/adapters installs only the cheapest of the compilers."""
    is_there = (Path(os.environ["ONNX_PARITY_ADAPTERS"]) / f"{name}.json").exists()
    skip = pytest.mark.skipif(not is_there, reason=f"{name} is not installed")
    return pytest.param(name, *values, marks=skip, id=name)


each_compiler = pytest.mark.parametrize("name", [if_installed(name) for name in COMPILERS])


@pytest.fixture
def parity(tmp_path):
    env = {"ONNX_PARITY_ADAPTERS": os.environ["ONNX_PARITY_ADAPTERS"]}
    return lambda *words: Parity(tmp_path)(*words, env=env)


@each_runtime
def test_the_check_finds_no_fault(parity, name):
    run = parity("backends", "--check", "--backend", name)
    assert run.status == 0, run.stdout
    assert "ok       external data" in run.stdout


@each_runtime
def test_official_cases_pass(parity, name):
    cases = [
        "relu",
        "matmul_3d",
        "and2d",
        "argmax_keepdims_random",
        "top_k",
        "basic_conv_with_padding",
    ]
    run = parity("run", *(f"onnx/node/test_{case}" for case in cases), "--backend", name)
    assert [result["verdict"] for result in run.results] == ["pass"] * len(cases)


@each_runtime
def test_a_lack_a_failure_and_a_wrong_value_are_told_apart(parity, tmp_path, name):
    unary = "g (float[2] x) => (float[2] y) { y = Neg (x) }"
    gather = "g (float[2] x, int64[1] i) => (float[1] y) { y = Gather (x, i) }"
    write_case(tmp_path / "s/a", unary.replace("Neg", "Novel"), [f32(1, 2)], [f32(1, 2)])
    write_case(tmp_path / "s/b", gather, [f32(1, 2), i64(9)], [f32(1)])
    write_case(tmp_path / "s/c", unary, [f32(1, 2)], [f32(-1, 2)])
    run = parity("run", "s", "--backend", name, "--jobs", 1)
    assert [result["verdict"] for result in run.results] == ["unsupported", "error", "mismatch"]


@each_runtime
def test_triage_runs_each_node_alone(parity, tmp_path, name):
    model = "g (float[2] x) => (float[2] y) { a = Neg (x) y = Exp (a) }"
    case = write_case(tmp_path / "c", model, [f32(0, 0)], [f32(1, 1)])
    result = parity("triage", case, "--backend", name).result
    assert [error["node"]["op"] for error in result["node_errors"]] == ["Neg", "Exp"]


def test_an_ignored_input_is_one_finding_whichever_op_reads_it(parity, tmp_path):
    """rten keeps to an initializer, though a fed input should replace it."""
    header = '<ir_version: 10, opset_import: ["": 17], metadata_props: ["constants": "w"]>'
    graph = "own_{0} (float[2, 3] x, float[3] w) => (float[2, 3] y) {{ y = {0} (x, w) }}"
    patterns = (f"{header}\n{graph.format(op)}\n" for op in ("Max", "Min"))
    (tmp_path / "own.onnxtxt").write_text("".join(patterns))
    run = parity(
        "hunt", "--backend=rten", "--patterns=own.onnxtxt", "--filter=own_*", "--count=300"
    )
    assert "findings/mismatch-overridden-initializer" in run.by("case")
    assert not {"findings/mismatch-Max", "findings/mismatch-Min"} & set(run.by("case"))


def manifest_of(name):
    return json.loads((Path(os.environ["ONNX_PARITY_ADAPTERS"]) / f"{name}.json").read_text())


def python_of(name):
    if name == "reference":
        return sys.executable, ROOT / "backends/examples/reference_backend.py"
    manifest = manifest_of(name)
    return manifest["options"]["interpreter"], Path(manifest["spec"].removeprefix("python:"))


def printed_by(interpreter, source, folder):
    words = [interpreter, "-B", "-c", source]
    done = subprocess.run(words, cwd=folder, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    # MNN prints a line of its own as the process ends.
    return json.loads(
        [line for line in done.stdout.splitlines() if line.startswith(("[", '"'))][-1]
    )


def ask(name, expression, model=NEGATION, setup=""):
    """The value of an expression about an adapter's module, in the adapter's own Python."""
    interpreter, file = python_of(name)
    source = f"""
import json, numpy, onnx, sys, {file.stem} as backend
model = onnx.load_model_from_string({model_from(model).SerializeToString()!r})
{setup}
print(json.dumps({expression}))"""
    return printed_by(interpreter, source, file.parent)


@each_rewriter
def test_a_rewriter_says_what_it_is(parity, name):
    assert manifest_of(name)["rewriter"] is True
    run = parity("run", "onnx/node/test_relu", "onnx/node/test_if", "--backend", name)
    assert [result["verdict"] for result in run.results] == ["pass", "pass"]
    tool = name.replace("-", " ")
    assert re.search(rf"{tool} [\d.]+, then ONNX Runtime [\d.]+", json.dumps(run.report))


@each_rewriter
def test_the_names_of_passes_can_be_listed_with_commas(name):
    names = ask(name, "backend.optimizers")
    assert len(set(names)) == len(names) > 1
    assert all(re.fullmatch(r"\w+", each) for each in names)


@each_rewriter
def test_with_every_pass_off_nothing_is_rewritten(name):
    given, with_all_on, with_all_off = ask(
        name,
        """[[it.opset_import[0].version, sorted(node.op_type for node in it.graph.node)] for it in (
            model,
            backend.prepare(model).result,
            backend.prepare(model, disabled_optimizers=backend.optimizers).result)]""",
        REDUNDANT,
    )
    assert with_all_off == given != with_all_on


@each_rewriter
def test_a_mistyped_pass_is_refused(parity, name):
    option = f"{name}.disabled_optimizers=typo"
    run = parity("run", "onnx/node/test_relu", "--backend", name, "--backend-option", option)
    assert run.result["verdict"] == "error"
    assert "there is no optimiser named typo" in run.stdout


SQUARE, PADDED = f32(1, 2, 3, 4).reshape(1, 1, 2, 2), f32(0, 1, 2, 0, 3, 4).reshape(1, 1, 2, 3)
SCALED = f32(1, 20, 1, 20).reshape(1, 2, 1, 2)
HALVES = np.full((2, 2), 0.5, np.float32)


@pytest.mark.parametrize(
    ("name", "model", "x", "y", "culprit"),
    [
        ("onnxscript", RELU_OF_NEGATIVE_CLIP, f32(-3, 3), f32(0, 0), "successive_relu_clip"),
        ("onnxslim", FACTOR_ALONG_WIDTH, SQUARE[:, :, :1], SCALED, "FusionConvMul"),
        ("onnxsim", PAD_WITH_AXES, SQUARE, PADDED, "fuse_pad_into_conv"),
        ("version-converter", SOFTMAX, HALVES, HALVES, "convert_down"),
    ],
    ids=REWRITERS,
)
def test_triage_names_the_pass_behind_a_real_bug(parity, tmp_path, name, model, x, y, culprit):
    case = write_case(tmp_path / "c", model, [x], [y])
    assert parity("triage", case, "--backend", name).result["optimizer"] == culprit


@pytest.mark.parametrize(("opset", "verdict"), [(7, "unsupported"), (17, "pass"), (21, "pass")])
def test_the_converter_takes_a_target(parity, tmp_path, opset, verdict):
    case = write_case(tmp_path / "c", NEGATION.replace("Neg", "Sign"), [f32(-2, 2)], [f32(-1, 1)])
    words = ["--backend", "converter=version-converter", "--backend-option"]
    assert parity("run", case, *words, f"converter.opset={opset}").result["verdict"] == verdict


def test_by_default_the_converter_goes_down_and_then_up():
    reached = """[backend.prepare(model, disabled_optimizers=off).result.opset_import[0].version
        for off in ([], ["convert_up"])]"""
    assert ask("version-converter", reached, NEGATION.replace("Neg", "Sign")) == [27, 9]


def test_a_lost_function_is_an_error(parity, tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18, "local": 1]>
        g (float[2] x) => (float[2] y) { y = local.Flip (x) }
        <domain: "local", opset_import: ["": 18]> Flip (v) => (out) { out = Neg (v) }""")
    case = write_case(tmp_path / "c", model, [f32(1, 2)], [f32(-1, -2)])
    run = parity("run", case, "--backend", "version-converter")
    assert run.result["verdict"] == "error"
    assert "calls functions that it no longer has: ['Flip']" in run.stdout


def test_onnxscript_gives_the_cause_of_a_failed_pass(parity, tmp_path):
    model = "g (float[2] x) => (float[2] y) { a = Min (x) y = Min (a) }"
    case = write_case(tmp_path / "c", model, [f32(1, 2)], [f32(1, 2)])
    assert "reduce() of empty iterable" in parity("run", case, "--backend", "onnxscript").stdout


FAULTY_TOOL = """
import sys
sys.path.insert(0, {folder!r})
import rewriting

def prepare(model, device):
    def rewrite(model):
        graph, node = model.graph, model.graph.node[0]
        {fault}
        return model
    return rewriting.Prepared(model, rewrite)
"""


@pytest.mark.parametrize(
    ("fault", "verdict", "words"),
    [
        ("node.op_type = 'Abs'", "mismatch", "got 2, want -2"),
        ("node.op_type = 'Novel'", "error", "the rewritten model is invalid"),
        ("node.input[0] = graph.input[0].name = 'z'", "error", "the inputs ['z'], not ['x']"),
        ("node.output[0] = graph.output[0].name = 'z'", "error", "the outputs ['z'], not ['y']"),
        ("raise KeyError('lost')", "error", "lost"),
        ("None + 1", "error", "unsupported operand"),
        ("raise ValueError('Neg is not supported')", "unsupported", "Neg is not supported"),
        ("model.opset_import[0].version = 1", "unsupported", "NOT_IMPLEMENTED"),
    ],
)
def test_the_faults_of_a_tool_are_told_apart(parity, tmp_path, fault, verdict, words):
    tool = tmp_path / "tool.py"
    tool.write_text(FAULTY_TOOL.format(folder=str(ROOT / "adapters/python"), fault=fault))
    case = write_case(tmp_path / "c", NEGATION, [f32(1, 2)], [f32(-1, -2)])
    option = f"tool.interpreter={sys.executable}"
    run = parity("run", case, "--backend", f"tool=python:{tool}", "--backend-option", option)
    assert run.result["verdict"] == verdict
    assert words in run.stdout


@each_rewriter
def test_a_failure_of_onnx_runtime_alone_is_not_the_tools(parity, tmp_path, name):
    gather = "g (float[2] x, int64[1] i) => (float[1] y) { y = Gather (x, i) }"
    case = write_case(tmp_path / "c", gather, [f32(1, 2), i64(9)], [f32(1)])
    assert parity("run", case, "--backend", name).result["verdict"] == "unsupported"


@each_rewriter
def test_an_input_may_be_unread(parity, tmp_path, name):
    model = "g (float[2] unread, float[2] x) => (float[2] y) { y = Neg (x) }"
    case = write_case(tmp_path / "c", model, [f32(5, 6), f32(1, 2)], [f32(-1, -2)])
    assert parity("run", case, "--backend", name).result["verdict"] == "pass"


@pytest.mark.parametrize(
    "name", [*REWRITERS, "openvino", "opencv", "reference", *map(if_installed, COMPILERS)]
)
def test_a_repro_runs_without_this_project(tmp_path, name):
    model = """g (float[2] a, float[2] unread, float[2] b) => (float[2] y, float[2] z) {
      y = Sub (a, b)
      z = Neg (y)
    }"""
    onnx.save(model_from(model), tmp_path / "model.onnx")
    script = f"""{ask(name, "backend.repro")}
import json, numpy
feeds = dict(zip(["a", "unread", "b"], numpy.float32([[5, 7], [0, 0], [1, 2]])))
print(json.dumps([y.tolist() for y in run("model.onnx", feeds)]))"""
    assert printed_by(python_of(name)[0], script, tmp_path) == [[4, 5], [-4, -5]]


def verdicts_of(parity, name, *cases):
    run = parity("run", *cases, "--backend", name, "--jobs", 1)
    return [result["verdict"] for result in run.results if result["backend"] == name]


@each_compiler
def test_a_compiler_tells_a_lack_from_a_wrong_value(parity, tmp_path, name):
    write_case(tmp_path / "s/a", NEGATION.replace("Neg", "Novel"), [f32(1, 2)], [f32(1, 2)])
    write_case(tmp_path / "s/b", NEGATION, [f32(1, 2)], [f32(-1, 2)])
    write_case(tmp_path / "s/c", NEGATION, [f32(1, 2)], [f32(-1, -2)])
    assert verdicts_of(parity, name, "s") == ["unsupported", "mismatch", "pass"]


@each_compiler
def test_a_broken_model_is_an_error_and_no_lack(name):
    source = """
import unittest
try:
    backend.prepare(model).run([numpy.ones((2, 3), "f"), numpy.ones((4, 5), "f")])
except (NotImplementedError, unittest.SkipTest):
    outcome = "unsupported"
except Exception:
    outcome = "error"
else:
    outcome = "ran"
"""
    model = "g (float[2, 3] a, float[4, 5] b) => (float[2, 5] y) { y = MatMul (a, b) }"
    assert ask(name, "outcome", model, source) == "error"


@each_compiler
def test_a_compiler_takes_any_batch_and_any_names(parity, tmp_path, name):
    model = model_from("""g (float[N, 1, 1, W] x) => (float[N, 2, 1, W] y, float[N, K] z)
    <float[2, 1, 1, 1] w = {1, -2}> {
      y = Conv <kernel_shape = [1, 1], strides = [1, 1]> (x, w)
      positive = Relu (y)
      z = Flatten (positive)
    }""")
    graph = model.graph
    graph.input[0].name = graph.node[0].input[0] = "0/in put:0"
    graph.output[1].name = graph.node[2].output[0] = "in0"
    for number, shape in enumerate([(3, 1, 1, 2), (1, 1, 1, 3), (3, 1, 1, 2)]):
        x = np.arange(np.prod(shape), dtype=np.float32).reshape(shape) - number
        y = np.concatenate([x, -2 * x], axis=1)
        write_case(tmp_path / "c", model, [x], [y, y.clip(0).reshape(len(x), -1)], number)
    assert verdicts_of(parity, name, "c") == ["pass"]


@each_compiler
def test_a_compiler_takes_tokens_and_a_mask(parity, tmp_path, name):
    model = """g (int64[1, 3] ids, int64[1, 3, 1] mask) => (float[1, 3, 2] y)
    <float[2, 2] table = {1, 2, 3, 4}> {
      rows = Gather (table, ids)
      weights = Cast <to = 1> (mask)
      y = Mul (rows, weights)
    }"""
    inputs = [i64(1, 0, 1).reshape(1, 3), i64(1, 1, 0).reshape(1, 3, 1)]
    write_case(tmp_path / "c", model, inputs, [f32(3, 4, 1, 2, 0, 0).reshape(1, 3, 2)])
    assert verdicts_of(parity, name, "c") == ["pass"]


@each_compiler
def test_a_compiler_gives_a_scalar_and_hands_on_an_input(parity, tmp_path, name):
    total = "g (float[2] x) => (float y) { y = ReduceSum <keepdims = 0> (x) }"
    same = "g (float[1, 2] x) => (float[1, 2] y) { y = Transpose <perm = [0, 1]> (x) }"
    write_case(tmp_path / "s/a", total, [f32(1, 2)], [np.float32(3)])
    write_case(tmp_path / "s/b", same, [f32(1, 2)[None]], [f32(1, 2)[None]])
    assert verdicts_of(parity, name, "s") == ["pass", "pass"]


@each_compiler
def test_a_compiler_keeps_every_bit_of_a_float32(name):
    model = "g (float[1] x) => (float[1] y) <float[1] w = {1.0000001192092896}> { y = Mul (x, w) }"
    y = ask(name, "backend.prepare(model).run([numpy.float32([2])])[0].tolist()", model)
    assert y == [2 + 2**-22]


@pytest.mark.parametrize(
    ("name", "verdict", "cause"),
    [
        if_installed("tract", "pass", None),
        if_installed("mnn", "mismatch", "narrowing"),
        if_installed("ncnn", "unsupported", None),
        if_installed("tvm", "pass", None),
        if_installed("iree", "pass", None),
    ],
)
def test_an_int64_is_kept_or_its_storage_is_declared(parity, tmp_path, name, verdict, cause):
    model = "g (int64[1] a, int64[1] b) => (int64[1] y) { y = Mul (a, b) }"
    case = write_case(tmp_path / "c", model, [i64(100_000)] * 2, [i64(10_000_000_000)])
    result = parity("run", case, "--backend", name).result
    assert (result["verdict"], result["cause"]) == (verdict, cause)


@pytest.mark.parametrize("name", [if_installed(name) for name in ("tract", "mnn", "tvm", "iree")])
def test_a_shape_comes_back_as_a_tensor(parity, tmp_path, name):
    model = "g (float[N, 2] x) => (int64[2] y) { y = Shape (x) }"
    write_case(tmp_path / "c", model, [np.zeros((3, 2), np.float32)], [i64(3, 2)])
    assert verdicts_of(parity, name, "c") == ["pass"]


@pytest.mark.parametrize("name", [if_installed(name) for name in COMPILERS if name != "tract"])
def test_a_compiler_runs_with_every_pass_off_and_knows_no_other(parity, name):
    def verdict_without(names):
        option = f"{name}.disabled_optimizers={','.join(names)}"
        words = ["onnx/node/test_relu", "--backend", name, "--backend-option", option]
        return parity("run", *words).result["verdict"]

    assert verdict_without(ask(name, "backend.optimizers")) == "pass"
    assert verdict_without(["typo"]) == "error"


@pytest.mark.parametrize("name", [if_installed("mnn")])
def test_triage_names_the_pass_that_approximates_gelu(parity, tmp_path, name):
    model = """g (float[2] x) => (float[2] y)
    <float root = {1.4142135381698608}, float one = {1}, float half = {0.5}> {
      scaled = Div (x, root)
      curve = Erf (scaled)
      shifted = Add (curve, one)
      doubled = Mul (x, shifted)
      y = Mul (doubled, half)
    }"""
    x = f32(-2.7, -2)
    y = f32(*(it * (1 + math.erf(it / math.sqrt(2))) / 2 for it in x))
    case = write_case(tmp_path / "c", model, [x], [y])
    assert parity("triage", case, "--backend", name).result["optimizer"] == "useGeluApproximation"


@pytest.mark.parametrize("name", [if_installed("mnn")])
def test_the_logging_client_of_mnn_is_never_imported(name):
    run = "backend.prepare(model).run([numpy.float32([1, 2])])"
    modules = ask(name, "[it.partition('.')[0] for it in sys.modules]", setup=run)
    assert "_tools" in modules
    assert not {"MNN", "aliyun"} & set(modules)
    assert "MNN.tools" not in ask(name, "backend.repro")


@pytest.mark.parametrize("name", [if_installed("ncnn")])
def test_onnx_runtime_inside_pnnx_earns_ncnn_no_pass(parity, tmp_path, name):
    model = "g (float[2] x) => (float[2] y) <float[2] w = {1, 4}> { y = Sqrt (w) }"
    run = parity(
        "run", write_case(tmp_path / "c", model, [f32(0, 0)], [f32(1, 2)]), "--backend", name
    )
    assert run.result["verdict"] == "unsupported"
    assert "made every output a constant" in run.stdout


@pytest.mark.parametrize("name", [if_installed("ncnn-vulkan"), if_installed("iree-vulkan")])
def test_lavapipe_is_marked_as_software(parity, name):
    (backend, *_) = parity("run", "onnx/node/test_relu", "--backend", name).report["backends"]
    assert backend["device"] != "CPU"
    assert backend["emulates_gpu"] == ("llvmpipe" in backend["device"])


def test_a_model_is_loaded_once_for_each_shape_that_is_kept(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "adapters/python")
    import compiling

    loaded = []

    def load(model, folder, inputs):
        loaded.append(len(inputs[0]))
        return lambda inputs: inputs

    prepared = compiling.Prepared(model_from(NEGATION), load, re.compile("lacks"))
    for size in (1, 2, 1, 3, 4, 5, 2, 1):
        prepared.run([np.zeros(size)])
    assert loaded == [1, 2, 3, 4, 5, 1]
