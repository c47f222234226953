"""The models and cases that the benchmarks run."""

import math
import shutil
from pathlib import Path

import numpy as np
import onnx
from measure import OFFICIAL_SUITE
from onnx import numpy_helper

LIGHT = OFFICIAL_SUITE / "light"


def save_text(path: Path, graph: str) -> Path:
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]>\n{graph}'), path)
    return path


def outputs_of_first_node(model: Path) -> list[str]:
    return list(onnx.load(model).graph.node[0].output)


def chain(folder: Path, nodes: int, elements: int) -> Path:
    steps = "\n".join(f"v{i + 1} = {('Tanh', 'Neg')[i % 2]}(v{i})" for i in range(nodes))
    graph = f"g (float[{elements}] v0) => (float[{elements}] v{nodes}) {{ {steps} }}"
    return save_text(folder / f"chain_{nodes}_{elements}.onnx", graph)


def copies_of_a_case(folder: Path, count: int) -> Path:
    suite = folder / f"suite_{count}"
    for number in range(count):
        shutil.copytree(
            OFFICIAL_SUITE / "node" / "test_add", suite / str(number), dirs_exist_ok=True
        )
    return suite


def with_stored_weights(light: Path, folder: Path) -> Path:
    """The light models make constant weights as they run. This stores random ones instead."""
    model = onnx.load(light)
    graph = model.graph
    given = {tensor.name: tensor for tensor in graph.initializer}
    random = np.random.default_rng(0)
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        shape = numpy_helper.to_array(given[node.input[0]]).tolist()
        values = random.random(shape, np.float32)
        # Sizes that keep activations near 1, and variances positive.
        is_matrix = math.prod(shape[1:]) > 1
        values = (
            (values - 0.5) * math.sqrt(12 / math.prod(shape[1:])) if is_matrix else values / 2 + 0.5
        )
        graph.initializer.append(numpy_helper.from_array(values, node.output[0]))
        graph.node.remove(node)
    for port in [port for port in graph.input if port.name in given]:
        graph.input.remove(port)
    # The first version in which an initializer need not be an input.
    model.ir_version = 4
    path = folder / light.name.removeprefix("light_")
    onnx.save(model, path)
    return path


def first_inputs(model: Path, exported: Path) -> list[str]:
    """The options that give `run` only the first data set of what `export` wrote."""
    (folder,) = exported.rglob("test_data_set_0")
    ports = onnx.load(model, load_external_data=False).graph.input
    return [f"--input={port.name}={folder}/input_{i}.pb" for i, port in enumerate(ports)]


def pair_with_a_wrong_weight(folder: Path, nodes: int) -> list[Path]:
    """Products and Tanh in turn. The second model has one wrong element halfway."""
    layers = nodes // 2
    steps = "\n".join(f"p{i} = MatMul(v{i}, w{i}) v{i + 1} = Tanh(p{i})" for i in range(layers))
    graph = f"g (float[4, 16] v0) => (float[4, 16] v{layers}) {{ {steps} }}"
    random = np.random.default_rng(0)
    # Rotations with a little gain, so that the signal neither dies nor saturates.
    weights = np.linalg.qr(random.normal(size=(layers, 16, 16)))[0].astype(np.float32) * 1.05
    paths = [save_text(folder / f"pair_{nodes}_{side}.onnx", graph) for side in "ab"]
    for path in paths:
        model = onnx.load(path)
        for i, weight in enumerate(weights):
            model.graph.initializer.append(numpy_helper.from_array(weight, f"w{i}"))
        onnx.save(model, path)
        weights[layers // 2, 3, 4] += 0.5
    return paths


BERT_LAYER = """
q{i} = MatMul(x{i}, wq{i})  qb{i} = Add(q{i}, bq{i})  qs{i} = Reshape(qb{i}, heads)
k{i} = MatMul(x{i}, wk{i})  kb{i} = Add(k{i}, bk{i})  ks{i} = Reshape(kb{i}, heads)
v{i} = MatMul(x{i}, wv{i})  vb{i} = Add(v{i}, bv{i})  vs{i} = Reshape(vb{i}, heads)
qt{i} = Transpose<perm = [0, 2, 1, 3]>(qs{i})
kt{i} = Transpose<perm = [0, 2, 3, 1]>(ks{i})
vt{i} = Transpose<perm = [0, 2, 1, 3]>(vs{i})
s{i} = MatMul(qt{i}, kt{i})  sd{i} = Div(s{i}, eight)  sm{i} = Add(sd{i}, penalty)
p{i} = Softmax(sm{i})  c{i} = MatMul(p{i}, vt{i})
ct{i} = Transpose<perm = [0, 2, 1, 3]>(c{i})  cs{i} = Reshape(ct{i}, flat)
o{i} = MatMul(cs{i}, wo{i})  ob{i} = Add(o{i}, bo{i})  r{i} = Add(ob{i}, x{i})
n{i} = LayerNormalization(r{i}, gn{i}, bn{i})
u{i} = MatMul(n{i}, wu{i})  ub{i} = Add(u{i}, bu{i})
ud{i} = Div(ub{i}, root)  e{i} = Erf(ud{i})  ea{i} = Add(e{i}, one)
em{i} = Mul(ub{i}, ea{i})  h{i} = Mul(em{i}, half)
d{i} = MatMul(h{i}, wd{i})  db{i} = Add(d{i}, bd{i})  t{i} = Add(db{i}, n{i})
x{next} = LayerNormalization(t{i}, gx{i}, bx{i})
"""


def bert(folder: Path) -> Path:
    """BERT-base on 128 tokens, with random weights and the nodes that PyTorch exports for it."""
    layers = "".join(BERT_LAYER.format(i=i, next=i + 1) for i in range(12))
    graph = f"""g (int64[1, 128] input_ids, int64[1, 128] attention_mask)
    => (float[1, 128, 768] x12)
    <int64[4] heads = {{1, 128, 12, 64}}, int64[3] flat = {{1, 128, 768}}, float eight = {{8}},
     float root = {{1.4142135}}, float one = {{1}}, float half = {{0.5}}, float low = {{-1e4}}> {{
    seen = Cast<to = 1>(attention_mask)  hidden = Sub(one, seen)  penalty = Mul(hidden, low)
    words = Gather(wwords, input_ids)  placed = Add(words, wplaces)
    x0 = LayerNormalization(placed, gfirst, bfirst) {layers} }}"""
    path = save_text(folder / "bert.onnx", graph)
    model = onnx.load(path)
    shapes = {"wwords": [30522, 768], "wplaces": [128, 768], "wu": [768, 3072], "wd": [3072, 768]}
    shapes["bu"] = [3072]
    made = {name for node in model.graph.node for name in node.output}
    made |= {value.name for value in [*model.graph.input, *model.graph.initializer]}
    random = np.random.default_rng(0)
    for name in sorted({name for node in model.graph.node for name in node.input} - made):
        shape = shapes.get(name.rstrip("0123456789"), [768, 768] if name[0] == "w" else [768])
        values = random.standard_normal(shape, np.float32) * 0.02 + (name[0] == "g")
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    onnx.save(model, path)
    return path
