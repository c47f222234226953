"""The ops of ONNX Runtime's own domain: the bundled suite, what the ops refuse, and what they leave
open. expected/oracle/test_microsoft_sources.py confirms the suite's outputs.
"""

import re

import numpy as np
import onnx
import pytest
from microsoft_ops import attention, grouped, layers, packed, quantized
from microsoft_ops.nodes import Node, codes, i32, normal, positive
from microsoft_ops.suite import all_nodes, write_case
from support import ROOT

NODES = all_nodes()


def write(folder, node, outputs=None):
    write_case(folder, node, node.expected() if outputs is None else outputs)


def test_the_suite_runs_only_when_it_is_named(parity):
    assert parity("list", "microsoft").stdout.split() == sorted(f"microsoft/{id}" for id in NODES)
    assert len(NODES) >= 300
    assert "microsoft/" not in parity("list").stdout


def test_onnxruntime_passes_all_but_its_known_failures(parity):
    """So the computed bounds raise no false alarm on a case that it confirms."""
    run = parity("run", "microsoft", "--backend", "onnxruntime")
    assert run.status == 0, run.stdout
    wrong = [r["case"] for r in run.results if r["verdict"] == "mismatch"]
    assert all(NODES[case.removeprefix("microsoft/")].not_onnxruntime for case in wrong)


def test_every_op_has_a_node_and_is_in_the_manual():
    code = "".join(path.read_text() for path in (ROOT / "backends/ops/microsoft").glob("*.cpp"))
    ops = {"SimplifiedLayerNormalization", *re.findall(r'"com\.microsoft\.(\w+)"', code)}
    assert ops == {node.op for node in NODES.values()}
    assert ops <= set(re.findall(r"`(\w+)`", (ROOT / "docs/ops.md").read_text()))


@pytest.mark.parametrize(
    ("level", "error", "verdict"),
    [
        (0, 1e-4, "mismatch"),
        (2, 1e-4, "pass"),
        (2, 1e-2, "mismatch"),
        (4, 1e-2, "pass"),
        (4, 0.1, "mismatch"),
    ],
)
def test_accuracy_level_widens_the_bounds_just_so_far(parity, tmp_path, level, error, verdict):
    node = packed.n_bits(np.float32, accuracy_level=level)
    (y,) = node.expected()
    signs = np.resize(np.float32([1, -1]), y.shape)
    write(tmp_path / "case", node, [y + np.float32(error) * y.std() * signs])
    assert parity("run", "case", "--backend", "cpu").result["verdict"] == verdict


def test_a_requantised_value_far_from_a_tie_must_be_exact(parity, tmp_path):
    x = np.uint8([10, 20]), np.float32(0.1), np.uint8(3)
    node = Node(quantized.QLinearAdd, *x, *x, np.float32(0.33), np.uint8(7))
    write(tmp_path / "case", node, [node.expected()[0] + np.uint8([0, 1])])
    assert parity("run", "case", "--backend", "cpu").result["verdict"] == "mismatch"


def changed(op, inputs=None, **attributes):
    node = next(node for node in NODES.values() if node.op == op)
    given = dict(enumerate(node.inputs)) | (inputs or {})
    inputs = [given.get(index) for index in range(max(given) + 1)]
    return Node(node.formula, *inputs, outputs=node.outputs, **node.attributes | attributes), node


REFUSED = [
    (changed("MatMulNBits", K=95), "error", "must have rows of 95"),
    (changed("MatMulNBits", {1: codes(10, 3, 7)}), "error", "input 1 must have shape"),
    (changed("MatMulNBits", {4: i32([3] * 96)}), "error", "g_idx 3 is out of range"),
    (changed("MatMulNBits", block_size=0), "error", "block_size must be positive"),
    (changed("MatMulNBits", weight_prepacked=1), "unsupported", "weight_prepacked"),
    (changed("MatMulNBits", novelty=1), "unsupported", "novelty"),
    (changed("MatMulNBits", {2: None}), "invalid", "input 2"),
    (changed("GatherBlockQuantized", {2: positive(5, 2)}), "error", "[5, 2]"),
    (changed("GroupQueryAttention", {5: i32([4])}), "error", "5 tokens does not fit"),
    (changed("GroupQueryAttention", {6: i32(99)}), "error", "total_sequence_length 99"),
    (changed("GroupQueryAttention", do_rotary=1), "invalid", "do_rotary needs both caches"),
    (changed("GroupQueryAttention", k_quant_type="PER_TENSOR"), "invalid", "needs a scale"),
    (changed("GroupQueryAttention", {10: normal(1, 4, 1, 4)}), "error", "attention_bias of shape"),
    (changed("RotaryEmbedding", {1: np.array([[0, 1, 2]])}), "error", "must have shape [2, 3]"),
    (changed("RotaryEmbedding", {1: np.array([[0]])}), "error", "must have shape [2, 3]"),
    (changed("MRotaryEmbedding", mrope_section=[4, 2, 1]), "error", "add up to 8"),
    (changed("MultiHeadAttention", {4: i32([[1] * 5])}), "error", "not [1, 5]"),
    (changed("MultiHeadAttention", {1: normal(1, 5, 8)}), "error", "one batch size"),
    (changed("SparseAttention", {6: i32([[9] * 8] * 2)}), "error", "block column 9"),
    (changed("PagedAttention", {7: i32([[6, 0]] * 3)}), "error", "page 6 is out of range"),
    (changed("PagedAttention", {5: i32([0, 4, 3, 8])}), "error", "must rise from 0 to 8"),
    (changed("PagedAttention", k_cache_dtype="int4"), "unsupported", "int4"),
    (changed("LinearAttention", update_rule="gated"), "invalid", "needs decay"),
    (changed("CausalConvWithState", ndim=2), "unsupported", "ndim"),
    (changed("QMoE", {2: codes(4, 32, 32), 5: codes(4, 64, 8)}), "unsupported", "prepacked"),
    (changed("QMoE", weights_prepacked=1), "unsupported", "prepacked"),
    (changed("RotaryEmbedding", {1: np.array([14])}), "error", "position 16 is out of range"),
    (changed("MultiHeadAttention", num_heads=3), "error", "cannot divide 8 features"),
    (changed("MultiHeadAttention", {4: i32([1, 2, 3])}), "error", "not [3]"),
    (changed("Attention", {3: i32([[1, 1, 0]])}), "error", "a mask of shape [1, 3]"),
    (changed("SkipLayerNormalization", {1: normal(2, 1, 16)}), "error", "not [2, 1, 16]"),
    (changed("EmbedLayerNormalization", {1: i32([[0] * 4])}), "error", "not [1, 4]"),
    (changed("GatherBlockQuantized", {2: positive(1, 3)}), "error", "not [1, 3]"),
    (changed("MatMulNBits", {2: positive(3, 10)}), "error", "not [3, 10]"),
    (changed("QMoE", {3: positive(4, 1)}), "error", "not [4, 1]"),
    (changed("QLinearAdd", {1: positive(1)}), "error", "rank 0"),
    (changed("Attention", do_rotary=1), "unsupported", "do_rotary"),
    (changed("EmbedLayerNormalization", {2: normal(1, 16)}), "error", "is out of range [0, 0]"),
    (changed("FusedConv", activation="Cube"), "error", "is not an activation"),
    (changed("MoE", k=5), "error", "cannot pick 5 of 4 experts"),
    (changed("QMoE", quant_type="fp4"), "unsupported", "quant_type"),
    (changed("Tokenizer", tokenexp="("), "error", "is not valid"),
]


def test_a_bad_node_is_refused_with_its_cause(parity, tmp_path):
    for number, ((node, original), _, _) in enumerate(REFUSED):
        write(tmp_path / "suite" / str(number), node, original.expected())
    results = parity("run", "suite", "--backend", "cpu").by("case")
    for number, (_, verdict, words) in enumerate(REFUSED):
        result = results[f"suite/{number}"]
        assert result["verdict"] == verdict and words in result["message"], result["message"]


def test_fused_gemm_takes_no_parameter_for_another(parity, tmp_path):
    parameters = {"activation_alpha": 0.25, "activation_beta": 0.5, "activation_gamma": 0.75}
    node = Node(layers.FusedGemm, normal(3, 4), normal(4, 5), activation="Selu", **parameters)
    write(tmp_path / "case", node, [normal(3, 5)])
    result = parity("run", "case", "--backend", "cpu").result
    assert (result["verdict"], "activation_beta" in result["message"]) == ("unsupported", True)


def left_padded_attention(op):
    """Its first token is padding."""
    x, bias = normal(1, 3, 16), np.tile(np.float32([-np.inf, 0, 0]), (1, 1, 3, 1))
    if op == "MultiHeadAttention":
        inputs = x, x, x, None, None, bias
        return Node(attention.MultiHeadAttention, *inputs, num_heads=2, unidirectional=1)
    inputs = x, x, x, None, None, i32([2]), i32(3), None, None, None, bias
    return Node(grouped.GroupQueryAttention, *inputs, num_heads=2, kv_num_heads=2)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("op", ["GroupQueryAttention", "MultiHeadAttention"])
def test_left_padding_is_left_open_and_never_reaches_a_real_token(parity, tmp_path, op):
    node = left_padded_attention(op)
    (y,) = node.expected()
    y[0, 0] = 7
    write(tmp_path / "suite/open", node, [y])
    write(tmp_path / "suite/real", node, [y + np.float32([[0], [0], [0.01]])])

    second = Node(node.formula, y, y, y, *node.inputs[3:], **node.attributes)
    write(tmp_path / "suite/twice", node, second.expected())
    model = node.model([y])
    again = model.graph.node.add()
    again.CopyFrom(model.graph.node[0])
    model.graph.node[0].output[0] = "inner"
    again.input[:3] = ["inner"] * 3
    (tmp_path / "suite/twice/model.onnx").write_bytes(model.SerializeToString())

    results = parity("run", "suite", "--backend", "cpu").by("case")
    verdicts = [results[f"suite/{name}"]["verdict"] for name in ("open", "real", "twice")]
    assert verdicts == ["pass", "mismatch", "pass"]


@pytest.mark.parametrize("op", ["GroupQueryAttention", "com.microsoft.MatMulNBits"])
def test_generate_draws_an_op_with_its_attributes(parity, tmp_path, op):
    assert parity("generate", "--seed", 1, "--count", 40, "--filter", op, "--out", "g").status == 0
    nodes = [onnx.load(file).graph.node[0] for file in tmp_path.glob("g/*/model.onnx")]
    assert [node.op_type for node in nodes] == [op.split(".")[-1]] * 40
    wanted = (
        {"local_window_size", "do_rotary", "softcap", "k_quant_type"}
        if "Query" in op
        else {"bits", "accuracy_level"}
    )
    assert wanted <= {attribute.name for node in nodes for attribute in node.attribute}
    assert parity("run", "g", "--backend", "cpu", "--backend", "vulkan").status == 0
