"""Whole graphs from `generate --graphs`, and the patterns that they are drawn from."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import Parity, model_from

HEADER = '<ir_version: 10, opset_import: ["": 17]{}>\n'
RELU = "mine (float[N, 3] x) => (float[N, 3] y) { y = Relu (x) }\n"


def generate(parity, *options, count=10, out="out"):
    return parity("generate", "--graphs", "--seed", 1, "--count", count, "--out", out, *options)


def models_in(folder):
    return [onnx.load(path) for path in sorted(folder.glob("graph_*/model.onnx"))]


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    assert generate(Parity(folder), count=600).status == 0
    return folder / "out"


def test_the_graphs_are_valid_and_have_every_feature(graphs):
    models = models_in(graphs)
    assert len(models) == 600
    for model in models:
        onnx.checker.check_model(model, full_check=True)
    assert 40 <= max(len(model.graph.node) for model in models) <= 50
    nodes = [node for model in models for node in model.graph.node]
    assert {"If", "Loop", "QuantizeLinear", "Constant"} <= {node.op_type for node in nodes}
    assert {"com.microsoft", "ai.onnx.ml", "local"} <= {node.domain for node in nodes}
    assert len({model.opset_import[0].version for model in models}) >= 10

    def reads(model):
        return [name for node in model.graph.node for name in node.input]

    def dims(model):
        return [dim for port in model.graph.input for dim in port.type.tensor_type.shape.dim]

    assert any(port.name in reads(model) for model in models for port in model.graph.output)
    assert any(reads(m).count(n.output[0]) > 1 for m in models for n in m.graph.node)
    assert any(dim.dim_param for model in models for dim in dims(model))


def test_the_graphs_pass_on_cpu_by_computed_bounds(parity, graphs):
    run = parity("run", graphs, "--backend", "cpu")
    assert run.status == 0
    assert sum(result.get("computed", False) for result in run.results) > 300


def test_a_seed_gives_the_same_graphs_however_the_work_is_shared(parity, tmp_path, graphs):
    generate(parity, "--jobs", 3, count=30)
    ours = list(tmp_path.glob("out/*/model.onnx"))
    assert len(ours) == 30
    assert all(p.read_bytes() == (graphs / p.parent.name / p.name).read_bytes() for p in ours)


def test_a_pattern_keeps_its_ranges_and_constants(parity, tmp_path):
    metadata = ', metadata_props: ["constants": "w", "w": "1000..1001"]'
    text = "mine (float[3] x, float[3] w) => (float[3] y) { y = Add (x, w) }"
    (tmp_path / "mine.onnxtxt").write_text(HEADER.format(metadata) + text)
    generate(parity, "--patterns", "mine.onnxtxt", "--filter", "mine", count=20)

    def has_it(model):
        arrays = [numpy_helper.to_array(tensor) for tensor in model.graph.initializer]
        return any(x.shape == (3,) and np.all((x >= 1000) & (x <= 1001)) for x in arrays)

    assert sum(map(has_it, models_in(tmp_path / "out"))) >= 8


def test_a_file_as_windows_saves_it_gives_the_same_graphs(parity, tmp_path):
    text = "# Two.\n" + HEADER.format("") + RELU + HEADER.format("") + RELU.replace("Relu", "Abs")
    for name, data in (("a", text), ("b", "\ufeff" + text.replace("\n", "\r\n"))):
        (tmp_path / name).mkdir()
        (tmp_path / name / "mine.onnxtxt").write_bytes(data.encode())
        assert generate(parity, "--patterns", name, out=f"{name}-out").status == 0
    assert models_in(tmp_path / "a-out") == models_in(tmp_path / "b-out")


@pytest.mark.parametrize(
    ("metadata", "text", "told"),
    [
        ("", RELU + HEADER.format("") + "second (float[1] x) => (", "line: 4"),
        ("", RELU.replace("Relu", "Nothing"), "pattern mine cannot be used"),
        ("", RELU.replace("float[N, 3] x", "float[] x"), "known rank"),
        ("", RELU.replace("3", "100000"), "past the limit"),
        (', metadata_props: ["x": "2..1"]', RELU, "is not LOW..HIGH"),
        (', metadata_props: ["constants": "w"]', RELU, "names w, which is no input"),
        (', metadata_props: ["x": "-2..-1"]', RELU.replace("Relu", "Sqrt"), "holds NaN"),
    ],
)
def test_a_broken_pattern_is_refused_with_its_cause(parity, tmp_path, metadata, text, told):
    (tmp_path / "bad.onnxtxt").write_text(HEADER.format(metadata) + text)
    run = generate(parity, "--patterns", "bad.onnxtxt")
    assert (run.status, "bad.onnxtxt" in run.stderr, told in run.stderr) == (2, True, True), (
        run.stderr
    )


def test_patterns_are_cut_from_a_model_without_its_weights(parity, tmp_path):
    model = model_from("""g (float[1, 50, 96] x) => (float[1, 50, 12, 8] y)
        <int64[4] heads = {1, 50, 12, 8}> {
        product = MatMul(x, w)
        active = Relu(product)
        y = Reshape(active, heads)
    }""")
    weights = np.random.default_rng(0).uniform(-0.25, 0.5, (96, 96)).astype(np.float32)
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    onnx.save(model, tmp_path / "my model.onnx")
    run = generate(parity, "--patterns-from", "my model.onnx", "--filter", "from_my_model_*")
    assert run.status == 0, run.stderr
    cut = tmp_path / "out/patterns/from_my_model.onnxtxt"
    whole = onnx.parser.parse_model(cut.read_text().split("\n\n")[-2])
    assert [node.op_type for node in whole.graph.node] == ["MatMul", "Relu", "Reshape"]
    assert [tensor.data_type for tensor in whole.graph.initializer] == [onnx.TensorProto.INT64]
    assert generate(parity, "--patterns", cut, out="again").status == 0
    assert json.loads((tmp_path / "again/generated.json").read_text())["cases"]
