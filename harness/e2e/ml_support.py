"""Small classical models, drawn from a seed."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]


def ml_node(op, inputs, outputs, **attributes):
    plain = {
        name: value.tolist() if isinstance(value, np.ndarray) else value
        for name, value in attributes.items()
    }
    return helper.make_node(op, inputs, outputs, domain="ai.onnx.ml", **plain)


def type_of(value, rows=None):
    """`rows` names the first dimension."""
    if isinstance(value, list):
        return helper.make_sequence_type_proto(type_of(value[0]))
    if isinstance(value, dict):
        keys, values = (type_of(np.asarray(list(part))) for part in (value, value.values()))
        values.tensor_type.ClearField("shape")
        return helper.make_map_type_proto(keys.tensor_type.elem_type, values)
    is_text = value.dtype.kind in "OU"
    element = onnx.TensorProto.STRING if is_text else helper.np_dtype_to_tensor_dtype(value.dtype)
    return helper.make_tensor_type_proto(element, [rows, *value.shape[1:]] if rows else value.shape)


def ml_model(nodes, inputs, outputs, version=3, weights=()):
    """`inputs` maps names to types. The outputs are left undeclared."""
    graph = helper.make_graph(
        nodes,
        "g",
        [helper.make_value_info(name, kind) for name, kind in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [numpy_helper.from_array(value, name) for name, value in dict(weights).items()],
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", version)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def forest(prefix, trees, depth, votes, *, features=4, modes=MODES[:1], shuffles=False, seed=0):
    """The attributes of full trees. `votes(rng, tree)` gives one leaf's {target: weight}."""
    rng = np.random.default_rng(seed)
    inner = 2**depth - 1
    nodes, ballots = [], []
    for tree in range(trees):
        ids = [0, *(rng.permutation(2 * inner) + 1 if shuffles else range(1, 2 * inner + 1))]
        for i in range(inner):
            split = float(rng.integers(-4, 5)) / 2
            test = rng.choice(modes), rng.integers(features), split, rng.integers(2)
            nodes.append((tree, ids[i], *test, ids[2 * i + 1], ids[2 * i + 2]))
        for i in range(inner, 2 * inner + 1):
            nodes.append((tree, ids[i], "LEAF", 0, 0.0, 0, 0, 0))
            ballots += [(tree, ids[i], *vote) for vote in votes(rng, tree).items()]
    parts = "treeids nodeids modes featureids values missing_value_tracks_true"
    names = [f"nodes_{part}" for part in f"{parts} truenodeids falsenodeids".split()]
    names += [f"{prefix}_{part}" for part in ("treeids", "nodeids", "ids", "weights")]
    columns = [*zip(*nodes, strict=True), *zip(*ballots, strict=True)]
    return {name: np.array(column) for name, column in zip(names, columns, strict=True)}
