"""The ops of ONNX Runtime's own domain, against NumPy formulas and against ONNX Runtime.

Each node is a case whose outputs come from its formula. ONNX Runtime must pass it too, within the
same computed bounds, which confirms the formula and shows that the bounds raise no false alarm.
"""

import json
import re
from collections import Counter

import numpy as np
import pytest
from microsoft_ops import attention, layers, packed, quantized
from microsoft_ops.nodes import Node, codes, i32, normal, positive
from support import ROOT, Parity, write_case


def numbered(nodes):
    counts = Counter()
    for node in nodes:
        counts[node.op] += 1
        yield f"{node.op}_{counts[node.op]}", node


NODES = dict(
    numbered(n for family in (attention, layers, packed, quantized) for n in family.nodes())
)


def write(folder, node, outputs=None):
    outputs = node.expected() if outputs is None else outputs
    write_case(folder, node.model(outputs), node.inputs[:1], outputs)
    (folder / "data.json").write_text(json.dumps({"tolerance": "computed"}))


def failures(results):
    return [
        f"{r['case']}: {r['verdict']}: {r.get('message')}"
        for r in results
        if r["verdict"] != "pass"
    ]


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    root = tmp_path_factory.mktemp("microsoft")
    for name, node in NODES.items():
        write(root / ("ours" if node.not_onnxruntime else "both") / name, node)
    return root


@pytest.fixture(scope="module")
def results(suite):
    backends = "--backend", "cpu", "--backend", "vulkan"
    parity = Parity(suite)
    return (
        parity("run", "both", *backends, "--backend", "onnxruntime").results
        + parity("run", "ours", *backends).results
    )


@pytest.mark.parametrize("backend", ["cpu", "vulkan", "onnxruntime"])
def test_every_node_matches_its_formula(results, backend):
    own = [result for result in results if result["backend"] == backend]
    assert len(own) == sum(
        backend != "onnxruntime" or not n.not_onnxruntime for n in NODES.values()
    )
    assert failures(own) == []


def test_every_op_has_a_node_and_is_in_the_manual():
    code = "".join(path.read_text() for path in (ROOT / "backends/ops/microsoft").glob("*.cpp"))
    ops = {"SimplifiedLayerNormalization", *re.findall(r'"com\.microsoft\.(\w+)"', code)}
    assert ops == {node.op for node in NODES.values()}
    assert ops <= set(re.findall(r"`(\w+)`", (ROOT / "docs/ops.md").read_text()))


def test_gradients(parity, tmp_path):
    nodes = {n.op: n for n in reversed(NODES.values()) if n.inputs[0].dtype == np.float32}
    for op, node in nodes.items():
        if not re.match("Q[A-Z]|Quantize|Dynamic", op) or op == "QMoE":
            write(tmp_path / "suite" / op, node)
    run = parity("run", "suite", "--backend", "autodiff-cpu", "--grad")
    assert run.status == 0, run.stdout
    assert {result["gradient"] for result in run.results} == {"pass"}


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


def changed(name, inputs=None, **attributes):
    node = NODES[name]
    given = dict(enumerate(node.inputs)) | (inputs or {})
    inputs = [given.get(index) for index in range(max(given) + 1)]
    return Node(node.formula, *inputs, outputs=node.outputs, **node.attributes | attributes), node


REFUSED = [
    (changed("MatMulNBits_1", K=95), "error", "must have rows of 95"),
    (changed("MatMulNBits_1", {1: codes(10, 3, 7)}), "error", "input 1 must have shape"),
    (changed("MatMulNBits_1", {4: i32([3] * 96)}), "error", "g_idx 3 is out of range"),
    (changed("MatMulNBits_1", block_size=0), "error", "block_size must be positive"),
    (changed("MatMulNBits_1", weight_prepacked=1), "unsupported", "weight_prepacked"),
    (changed("MatMulNBits_1", novelty=1), "unsupported", "novelty"),
    (changed("MatMulNBits_1", {2: None}), "invalid", "input 2"),
    (changed("GatherBlockQuantized_1", {2: positive(5, 2)}), "error", "[5, 2]"),
    (changed("GroupQueryAttention_1", {5: i32([4])}), "error", "seqlens_k 4 does not fit"),
    (changed("GroupQueryAttention_1", {6: i32(99)}), "error", "total_sequence_length 99"),
    (changed("GroupQueryAttention_1", do_rotary=1), "invalid", "do_rotary needs both caches"),
    (changed("GroupQueryAttention_1", k_quant_type="PER_TENSOR"), "unsupported", "quantised cache"),
    (changed("RotaryEmbedding_1", {1: np.array([14])}), "error", "position 16 is out of range"),
    (changed("MultiHeadAttention_1", num_heads=3), "error", "cannot divide 8 features"),
    (changed("MultiHeadAttention_1", {4: i32([1, 2, 3])}), "error", "a mask of shape [3]"),
    (changed("Attention_1", do_rotary=1), "unsupported", "do_rotary"),
    (changed("EmbedLayerNormalization_1", {2: normal(1, 16)}), "error", "is out of range [0, 0]"),
    (changed("FusedConv_1", activation="Cube"), "error", "is not an activation"),
    (changed("MoE_1", k=5), "error", "cannot pick 5 of 4 experts"),
    (changed("QMoE_1", quant_type="fp4"), "unsupported", "quant_type"),
    (changed("Tokenizer_1", tokenexp="("), "error", "is not valid"),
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
