"""Each case of the suite `microsoft`, as it was built, against its second source.

The first source is the NumPy formula that wrote its outputs. Nothing of onnx-parity's runs here.
"""

import json

import numpy as np
import onnx
import pytest
from microsoft_ops import expansions
from microsoft_ops.nodes import is_float
from microsoft_ops.runtimes import on_onnxruntime, onnxruntime
from microsoft_ops.suite import all_nodes
from support import BUILD

SUITE = BUILD / "share/onnx-parity/microsoft"
NODES = all_nodes()
SCHEMAS = {
    schema.name: schema
    for schema in onnxruntime.capi._pybind_state.get_all_operator_schema()
    if schema.domain == "com.microsoft" or schema.name == "SimplifiedLayerNormalization"
}
# As shares of an output's largest magnitude. In 16 bits that is about four roundings.
TOLERANCES = {"float32": 2e-5, "float16": 2e-3, "bfloat16": 1.6e-2}

# A node that sets one of these to other than its default is unsupported.
UNSUPPORTED = {
    "Attention": {"do_rotary", "rotary_embedding_dim", "past_present_share_buffer"},
    "QAttention": {"do_rotary", "past_present_share_buffer"},
    "MatMulNBits": {"weight_prepacked"},
    "MoE": {"use_sparse_mixer", "swiglu_limit_after_activation"},
    "QMoE": {"use_sparse_mixer", "swiglu_limit_after_activation"},
    "CausalConvWithState": {
        "state_update_capacity",
        "state_channels_last",
        "state_length",
        "input_channels",
        "input_channel_offset",
    },
    "VarlenCausalConvWithState": {"delta_offset", "group_size"},
}


def arrays(folder, role):
    files = sorted(
        folder.glob(f"test_data_set_0/{role}_*.pb"), key=lambda file: (len(file.name), file)
    )
    return [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def by_onnxruntime(folder, node):
    model = onnx.load(folder / "model.onnx")
    # It allows a less accurate result, and does not change the right one.
    for attribute in model.graph.node[0].attribute:
        if attribute.name == "accuracy_level":
            attribute.i = 0
    feeds = dict(zip(node.feeds(), arrays(folder, "input"), strict=True))
    return on_onnxruntime(
        model, feeds, {"y1": "x3", "y2": "x4"} if node.op == "SparseAttention" else None
    )


def by_expansion(folder, node):
    inputs = [x.astype(np.float32) if is_float(x) else x for x in node.inputs]
    results = getattr(expansions, node.op)(*inputs, **node.attributes)
    return [results] if isinstance(results, np.ndarray) else [results[i] for i in node.outputs]


@pytest.mark.parametrize("name", NODES)
def test_a_second_source_gives_the_stored_outputs(name):
    folder, node = SUITE / name, NODES[name]
    _, source = json.loads((folder / "origin.json").read_text())["sources"]
    results = {"onnxruntime": by_onnxruntime, "expansion": by_expansion}[source](folder, node)
    for got, want in zip(results, arrays(folder, "output"), strict=True):
        assert got.shape == want.shape
        if node.op in ("GroupQueryAttention", "SparseAttention"):
            # Their formulas leave a row of padding as zeros, and any value is right there.
            got = np.where((want != 0).any(-1, keepdims=True), got, want)
        if is_float(want):
            tolerance = max(TOLERANCES[x.dtype.name] for x in [want, *node.inputs] if is_float(x))
            got, want = got.astype(float), want.astype(float)
            np.testing.assert_allclose(got, want, 0, tolerance * abs(want).max(initial=0))
        else:
            assert got.tolist() == want.tolist()


def test_each_attribute_of_each_op_is_set_in_some_case():
    unset = {node.op: set(SCHEMAS[node.op].attributes) for node in NODES.values()}
    for node in NODES.values():
        unset[node.op] -= set(node.attributes)
    assert {op: names for op, names in unset.items() if names} == UNSUPPORTED


def test_a_case_that_onnxruntime_cannot_run_has_types_that_its_schema_allows():
    for name, node in NODES.items():
        for x, port in zip(node.inputs, SCHEMAS[node.op].inputs, strict=False):
            if x is not None and node.not_onnxruntime:
                type = onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(x.dtype))
                assert f"tensor({type.lower()})" in port.types, (name, port.name)
