"""The second source for a node that ONNX Runtime cannot confirm as it stands.

Each function spells an op as others: ONNX's on ONNX's evaluator (`std`), or forms for which ONNX
Runtime has a kernel (`ms`). It gets floats as float32. None may use the code of a formula.
"""

import ml_dtypes
import numpy as np

from .runtimes import ms, std

f32 = np.float32


def with_bias(x, bias):
    return x if bias is None else std.Add(x, bias)


def BiasSplitGelu(x, bias):
    left, right = std.Split(std.Add(x, bias), axis=-1, num_outputs=2, outputs=2)
    return std.Mul(left, std.Gelu(right))


def BiasAdd(x, bias, skip):
    return std.Sum(x, bias, skip)


def BiasSoftmax(x, bias, axis, is_inner_broadcast):
    return std.Softmax(std.Flatten(std.Add(x, bias), axis=axis)).reshape(x.shape)


def GemmFastGelu(x, w, bias):
    return std.Gelu(std.Gemm(x, w, bias), approximate="tanh")


def GroupNorm(x, gamma, beta, groups, activation, channels_last=1, **epsilon):
    x = x.transpose(0, 3, 1, 2) if channels_last else x
    runs = std.InstanceNormalization(
        x.reshape(len(x), groups, -1), np.ones(groups, f32), np.zeros(groups, f32), **epsilon
    )
    y = std.Add(std.Mul(runs.reshape(x.shape), gamma.reshape(-1, 1, 1)), beta.reshape(-1, 1, 1))
    y = ms.QuickGelu(y, alpha=1.0) if activation else y
    return y.transpose(0, 2, 3, 1) if channels_last else y


def SkipGroupNorm(x, gamma, beta, skip, bias=None, **attributes):
    total = with_bias(std.Add(x, skip.reshape(len(x), 1, 1, -1) if skip.ndim == 2 else skip), bias)
    return GroupNorm(total, gamma, beta, **attributes), total


def NhwcFusedConv(x, w, bias, z=None, **attributes):
    x, z = (y if y is None else y.transpose(0, 3, 1, 2) for y in (x, z))
    return ms.FusedConv(x, w, bias, z, **attributes).transpose(0, 2, 3, 1)


def NhwcConv(x, w, bias, **window):
    x, w = x.transpose(0, 3, 1, 2), w.transpose(0, 3, 1, 2)
    return std.Conv(x, w, bias, **window).transpose(0, 2, 3, 1)


def requantized(op):
    def expansion(a, a_scale, a_zero, b, b_scale, b_zero, scale):
        y = op(std.DequantizeLinear(a, a_scale, a_zero), std.DequantizeLinear(b, b_scale, b_zero))
        return std.QuantizeLinear(y, scale, a.dtype.type(0))

    return expansion


QLinearAdd, QLinearMul = requantized(std.Add), requantized(std.Mul)


def QLinearReduceMean(x, x_scale, x_zero, scale, zero, axes, keepdims):
    y = std.ReduceMean(std.DequantizeLinear(x, x_scale, x_zero), axes, keepdims=keepdims)
    return std.QuantizeLinear(y, scale, zero)


def QLinearSoftmax(x, x_scale, x_zero, scale, zero, opset):
    return std.QuantizeLinear(std.Softmax(std.DequantizeLinear(x, x_scale, x_zero)), scale, zero)


def QLinearAveragePool(*inputs, count_include_pad, **window):
    """For a node with no padding to count."""
    return ms.QLinearAveragePool(*inputs, **window)


def RotaryEmbedding(x, positions, cos, sin, rotary_embedding_dim, **attributes):
    cos, sin = (table[:, : rotary_embedding_dim // 2] for table in (cos, sin))
    return std.RotaryEmbedding(
        x, cos, sin, positions, rotary_embedding_dim=rotary_embedding_dim, **attributes
    )


def MultiHeadAttention(q, k=None, v=None, bias=None, **attributes):
    if v is not None:
        heads = dict.fromkeys(["q_num_heads", "kv_num_heads"], attributes["num_heads"])
        return std.Attention(q, k, v, is_causal=attributes["unidirectional"], **heads)
    packed = q if k is None else k
    parts = [packed[:, :, :, i].reshape(*packed.shape[:2], -1) for i in range(packed.shape[3])]
    return ms.MultiHeadAttention(*([] if k is None else [q]), *parts, bias, **attributes)


def Attention(x, w, bias, mask, past, **attributes):
    total = past.shape[3] + x.shape[1]
    return ms.Attention(
        x, w, bias, mask[:, 0, past.shape[3] : total, :total], past, outputs=2, **attributes
    )


def encoded(x, scale, type):
    return x if scale is None else std.QuantizeLinear(std.Div(x, scale), f32(1), np.zeros((), type))


def decoded(x, scale):
    return x if scale is None else std.Mul(std.DequantizeLinear(x, f32(1)), scale)


def per_head_norm(x, weights, epsilon):
    if weights is None:
        return x
    return std.RMSNormalization(x.reshape(-1, len(weights)), weights, epsilon=epsilon).reshape(
        x.shape
    )


def GroupQueryAttention(q, k, v, past_k, past_v, *rest, num_heads, kv_num_heads, **attributes):
    """With norms of its heads, or with a cache of float8."""
    *plain, k_scale, v_scale, q_norm, k_norm = [*rest, None, None][:11]
    epsilon = attributes.get("qk_norm_epsilon", 1e-6)
    q = per_head_norm(q, q_norm, attributes.get("q_norm_epsilon", epsilon))
    k = per_head_norm(k, k_norm, attributes.get("k_norm_epsilon", epsilon))
    if k_scale is not None:
        pairs = [(k, k_scale.ravel()), (v, v_scale.ravel())]
        k, v = (decoded(encoded(x, scale, past_k.dtype), scale) for x, scale in pairs)
    past = decoded(past_k, k_scale), decoded(past_v, v_scale)
    y, k, v = ms.GroupQueryAttention(
        q, k, v, *past, *plain, outputs=3, num_heads=num_heads, kv_num_heads=kv_num_heads
    )
    return y, encoded(k, k_scale, past_k.dtype), encoded(v, v_scale, past_v.dtype)


def SparseAttention(
    q,
    k,
    v,
    past_k,
    past_v,
    starts,
    columns,
    total,
    totals,
    *tables,
    sparse_block_size,
    **attributes,
):
    """As GroupQueryAttention, with a bias that hides the other blocks."""
    layouts = np.full((len(starts), starts.shape[1], starts.shape[1]), -np.inf, f32)
    for layout, row in np.ndindex(len(starts), starts.shape[1] - 1):
        layouts[layout, row, columns[layout, slice(*starts[layout, row : row + 2])]] = 0
    bias = np.kron(layouts, np.ones((sparse_block_size, sparse_block_size), f32))
    bias = np.tile(bias, (attributes["num_heads"] // len(starts), 1, 1))
    length = q.shape[1]
    rows = np.maximum(totals - length, 0)[:, None] + np.arange(length)
    rest = totals - 1, total, *(tables or [None, None]), None, bias[:, rows, :total].swapaxes(0, 1)
    return ms.GroupQueryAttention(q, k, v, past_k, past_v, *rest, outputs=3, **attributes)


def PagedAttention(
    q, k, v, keys, values, ends, pasts, table, *rest, num_heads, kv_num_heads, **attributes
):
    """One of ONNX's Attention nodes for each sequence. A sink is a key and a value of zeros."""
    cos, sin, slots, sinks, q_norm, k_norm, k_scale, v_scale = [*rest, *[None] * 8][:8]
    page, size = keys.shape[1], keys.shape[3]
    if k is None:
        q, k, v = std.Split(
            q, np.array([num_heads, kv_num_heads, kv_num_heads]) * size, axis=1, outputs=3
        )
    owners = np.repeat(np.arange(len(pasts)), np.diff(ends))
    positions = np.arange(len(q)) - ends[owners] + pasts[owners]
    slots_of = np.where(table < 0, -page, table * page).repeat(page, 1) + np.tile(
        np.arange(page), table.shape[1]
    )
    slots = slots_of[owners, positions] if slots is None else slots

    def heads(x, norm=None, turns=False):
        x = per_head_norm(x, norm, attributes.get("qk_norm_epsilon", 1e-6))
        x = x.reshape(1, len(x), -1, size).transpose(0, 2, 1, 3).copy()
        if turns:
            part = x[..., attributes.get("rotary_offset", 0) :]
            part[:] = std.RotaryEmbedding(
                part, cos, sin, positions[None], interleaved=attributes.get("rotary_interleaved", 0)
            )
        return x

    def write(cache, x, scale):
        rows = cache.reshape(-1, *cache.shape[2:]).copy()
        rows[slots[slots >= 0]] = encoded(x, scale, cache.dtype)[0].swapaxes(0, 1)[slots >= 0]
        return rows.reshape(cache.shape), decoded(rows.swapaxes(0, 1), scale)

    q = heads(q, q_norm, cos is not None)
    keys, k = write(keys, heads(k, k_norm, cos is not None), k_scale)
    values, v = (
        (None, k[..., : attributes["v_head_size"]])
        if v is None
        else write(values, heads(v), v_scale)
    )
    results = []
    for b in range(len(pasts)):
        queries = positions[owners == b, None]
        own = slots_of[b, : queries.max() + 1]
        behind = queries - np.arange(len(own))
        is_seen = (own >= 0) & (behind < attributes.get("local_window_size", np.inf))
        is_seen &= (behind >= 0) | (attributes.get("is_causal") == 0)
        mask = np.full((1, num_heads, len(queries), len(own) + 1), -np.inf, f32)
        mask[..., :-1] = np.where(is_seen, 0, -np.inf)
        mask[..., -1] = -np.inf if sinks is None else sinks[:, None]
        cached = (std.Pad(x[None, :, own], np.array([0, 1]), None, np.array([2])) for x in (k, v))
        scaling = {name: attributes[name] for name in ("scale", "softcap") if name in attributes}
        results.append(std.Attention(q[:, :, owners == b], *cached, mask, **scaling))
    return std.Concat(*results, axis=2)[0].swapaxes(0, 1).reshape(len(owners), -1), keys, values


def with_state_window(op, token_axis, sliced):
    """Each slot is the state after a run on that many of the tokens. The past is input 3."""

    def expansion(*inputs, state_window, **attributes):
        def run(count):
            given = [
                x.take(range(count), token_axis) if i in sliced else x for i, x in enumerate(inputs)
            ]
            return op(*given[:3], given[3][-1], *given[4:], outputs=2, **attributes)

        length = inputs[0].shape[token_axis]
        states = np.zeros_like(inputs[3])
        for back in range(min(length, state_window)):
            states[-1 - back] = run(length - back)[1]
        return run(length)[0], states

    return expansion


LinearAttention = with_state_window(ms.LinearAttention, 1, {0, 1, 2, 4, 5})
CausalConvWithState = with_state_window(ms.CausalConvWithState, 2, {0})


def GatedAdd(x, y, gate, weight):
    return ms.GatedAdd(x, y, std.Sigmoid(std.MatMul(gate, weight)))


def fields(bytes, bits):
    shifted = std.BitShift(
        bytes[..., None], np.arange(0, 8, bits, dtype=np.uint8), direction="RIGHT"
    )
    return std.BitwiseAnd(shifted, np.uint8(2**bits - 1)).reshape(*bytes.shape[:-1], -1)


def MatMulNBits(a, b, scales, zeros, groups, K, N, bits, block_size):
    scales, zeros = (std.Gather(x, groups, axis=1) for x in (scales, fields(zeros, bits)))
    weights = std.DequantizeLinear(
        fields(b.reshape(N, -1), bits), scales, zeros, axis=1, block_size=1
    )
    return std.MatMul(a, weights.T)


def MatMulBnb4(a, b, absmax, transB, training_mode, **attributes):
    return std.MatMul(
        a, ms.MatMulBnb4(np.eye(attributes["K"], dtype=f32), b, absmax, **attributes).T
    )


def MatMulBlockQuantizedFp4Weight(a, b, scales, factor, input_scale=None, bias=None, block_size=16):
    scales = std.DequantizeLinear(scales.view(ml_dtypes.float8_e4m3fn), factor)
    codes = fields(b, 4).view(ml_dtypes.float4_e2m1fn)
    return MatMulBlockQuantizedFp8Weight(a, codes, scales, None, bias, block_size)


def MatMulBlockQuantizedFp8Weight(a, b, scales, a_scale=None, bias=None, block_size=128):
    weights = std.DequantizeLinear(b, scales, axis=1, block_size=block_size)
    return with_bias(std.MatMul(decoded(encoded(a, a_scale, b.dtype), a_scale), weights.T), bias)


def MoE(
    x,
    logits,
    w1,
    b1,
    w2,
    b2=None,
    w3=None,
    b3=None,
    *,
    k,
    activation_type,
    normalize_routing_weights=0,
    swiglu_fusion=0,
    **swiglu,
):
    """Every token goes through every expert, and most results get a weight of zero."""

    def layer(rows, w, b):
        return with_bias(std.MatMul(rows, w.swapaxes(1, 2)), b if b is None else b[:, None])

    rows = x.reshape(len(logits), -1)
    h = layer(rows, w1, b1)
    linear = f32(1) if w3 is None else layer(rows, w3, b3)
    if swiglu_fusion == 1:
        h, linear = h[..., 0::2], h[..., 1::2]
    elif swiglu_fusion == 2:
        h, linear = std.Split(h, axis=-1, num_outputs=2, outputs=2)
    if activation_type == "swiglu":
        limit = f32(swiglu["swiglu_limit"])
        h = std.Min(h, limit)
        linear = std.Add(std.Clip(linear, -limit, limit), f32(swiglu["activation_beta"]))
    if activation_type == "relu2":
        h = std.Pow(std.Relu(h), f32(2))
    elif activation_type == "geglu":
        h = std.Gelu(h, approximate="tanh")
    else:
        h = ms.QuickGelu(h, alpha=swiglu.get("activation_alpha", 1.0))
    top, picked = std.TopK(std.Softmax(logits), np.array([k]), outputs=2)
    top = std.LpNormalization(top, p=1) if normalize_routing_weights else top
    shares = std.ScatterElements(np.zeros_like(logits), picked, top, axis=1)
    y = layer(std.Mul(h, linear), w2, b2)
    return std.Einsum(shares, y, equation="te,etf->tf").reshape(x.shape)


def QMoE(x, logits, *layers, expert_weight_bits, block_size=0, **attributes):
    """As MoE, on the weights that its codes stand for."""
    layers, weights = [*layers, *[None] * 3][:12], []
    for i in range(3):
        w, scales, bias = layers[3 * i : 3 * i + 3]
        bits = attributes.pop(f"fc{i + 1}_expert_weight_bits", expert_weight_bits)
        if w is not None:
            w, scales = fields(w, bits), scales.reshape(*w.shape[:2], -1)
            zeros = np.full(scales.shape, 2 ** (bits - 1), np.uint8)
            if layers[9 + i] is not None:
                zeros = fields(layers[9 + i], bits)[..., : scales.shape[2]]
            w = std.DequantizeLinear(w, scales, zeros, axis=2, block_size=block_size or w.shape[2])
        weights += w, bias
    return MoE(x, logits, *weights, **attributes)
