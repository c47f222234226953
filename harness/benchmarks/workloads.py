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
