"""Padding is left open, and counts neither as signal nor as agreement."""

import numpy as np
import pytest
from variation_support import ATTENTION, GROUPED, MICROSOFT, compared, save, spoilt


def compared_on_two_tokens(parity, a, b, *options):
    mask = np.arange(32)[None] < 2
    np.savez(parity.folder / "in.npz", ids=np.arange(32)[None], mask=mask.astype(np.int64))
    return compared(parity, a, b, "--input=in.npz", "--no-variations", "--top-k=1", *options)


def test_a_decoder_that_counts_its_tokens_passes_with_padding(parity):
    run = parity("run", save(parity, GROUPED, domains=MICROSOFT), "--backend=onnxruntime")
    assert run.status == 0
    assert any(
        "mask=right-padded" in each.get("values", []) for each in run.result["tried"]["sets"]
    )
    assert any("padding on the left" in line for line in run.result["tried"]["reach"]["unreached"])


def test_outputs_at_padding_are_not_compared(parity):
    assert spoilt(parity, ATTENTION, "if len(y) == 1: y[0][x[1] == 0] = 7").status == 0


def test_a_mask_that_no_attention_reads_leaves_nothing_open(parity):
    graph = """(float[b, n, 8] x, bool[b, n] keep) => (float[b, n, 8] y) <int64[1] last = {2}>
        {k = Unsqueeze(keep, last)  y = Where(k, x, zero)}"""
    assert spoilt(parity, graph, "y[0][~x[1]] = 7").status == 1


def test_a_conversion_may_differ_at_padding_but_not_be_nan_there(parity):
    ending = """o = MatMul(p, h)  last = Constant<value_ints = [2]>()  k = Unsqueeze(m, last)
        y = OP(o, k)"""
    other = ATTENTION.replace("y = MatMul(p, h)", ending)
    assert compared(parity, ATTENTION, other.replace("OP", "Mul")).status == 0
    assert compared(parity, ATTENTION, other.replace("OP", "Div")).status == 1


@pytest.mark.parametrize(
    ("change", "option", "measure", "value"),
    [
        ("k = Constant<value_float = 1.1>()  y = Mul(o, k)", "--min-sqnr=21", "sqnr", 20),
        ("y = Neg(o)", "--min-top-k=0.5", "top_k", 0),
        ("y = Neg(o)", "--min-cosine=0", "cosine", -1),
    ],
)
def test_padding_helps_no_conversion_to_meet_a_threshold(parity, change, option, measure, value):
    other = ATTENTION.replace("y = MatMul(p, h)", f"o = MatMul(p, h)  {change}")
    run = compared_on_two_tokens(parity, ATTENTION, other, option)
    assert run.result["verdict"] == "mismatch"
    (output,) = run.result["comparison"]["outputs"]
    assert output["closeness"][measure] == pytest.approx(value, abs=1e-3)


@pytest.mark.parametrize(
    ("output", "last_nodes"),
    [
        ("int64[batch, seq] y", "y = ArgMax<axis = 2, keepdims = 0>(s)"),
        (
            "float[batch, seq] y",
            "k = Constant<value_ints = [2]>()  y = ReduceSum<keepdims = 0>(s, k)",
        ),
    ],
)
def test_padding_agrees_on_no_label(parity, output, last_nodes):
    graph = ATTENTION.replace("float[batch, seq, 8] y", output)
    graph = graph.replace("y = MatMul(p, h)", f"o = MatMul(p, h)  s = SIGN(o)  {last_nodes}")
    a, b = graph.replace("SIGN", "Identity"), graph.replace("SIGN", "Neg")
    run = compared_on_two_tokens(parity, a, b, "--min-top-k=0.5")
    assert run.result["verdict"] == "mismatch"
    assert run.result["comparison"]["outputs"][0]["closeness"]["top_k"] == 0


def test_padding_is_no_part_of_the_error_of_a_layer(parity):
    graph = ATTENTION.replace("y = MatMul(p, h)", "o = MatMul(p, h)  LAYER  y = Relu(s)")
    a = graph.replace("LAYER", "s = Mul(o, one)")
    # It is right at padding, and a tenth too large elsewhere.
    b = graph.replace(
        "LAYER",
        """tenth = Constant<value_float = 0.1>()  two = Constant<value_ints = [2]>()
        more = Mul(m, tenth)  column = Unsqueeze(more, two)  gain = Add(column, one)
        s = Mul(o, gain)""",
    )
    run = compared_on_two_tokens(parity, a, b, "--min-sqnr=0", "--min-sqnr=s=21")
    assert run.result["verdict"] == "mismatch"
    layer = run.result["comparison"]["layers"][0]
    assert layer["tensor"] == "s"
    assert layer["own"]["sqnr"] == layer["total"]["sqnr"] == pytest.approx(20, abs=1e-3)
    (shown,) = (node for node in run.result["view"]["nodes"] if node.get("tensor") == "s")
    assert shown["own"] == shown["total"] == pytest.approx(0.1, rel=1e-3)


def test_what_an_attention_leaves_open_helps_no_conversion_to_meet_a_threshold(parity):
    graph = """(float[1, 32, 16] x) => (float[1, 32, 16] y)
        <int32[1] last = {1}, int32 total = {32}, float gain = {GAIN}> {
        v = Mul(x, gain)
        y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 1, kv_num_heads = 1>
            (x, x, v, , , last, total)}"""
    a, b = graph.replace("GAIN", "1.0"), graph.replace("GAIN", "1.1")
    run = compared(parity, a, b, "--min-sqnr=21", "--no-variations", domains=MICROSOFT)
    assert run.result["verdict"] == "mismatch"
    (output,) = run.result["comparison"]["outputs"]
    assert output["closeness"]["sqnr"] == pytest.approx(20, abs=1e-3)
