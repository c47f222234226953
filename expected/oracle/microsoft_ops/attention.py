"""Attention, one batch entry and one query at a time."""

import numpy as np

from .nodes import FLOATS, NO_KERNEL, Node, codes, i32, normal, plus, positive, rng, softmax
from .quantized import real, small_codes


def heads_of(x, count):
    return x.reshape(*x.shape[:2], count, x.shape[2] // count).swapaxes(1, 2)


def joined(x):
    return x.swapaxes(1, 2).reshape(x.shape[0], x.shape[2], -1)


def turned(x, turns, interleaved):
    """Each pair is a complex number, and so is each of `turns`: [batch, sequence, pairs]."""
    pairs = turns.shape[-1]
    a, b = (
        np.arange(2 * pairs).reshape(pairs, 2).T
        if interleaved
        else np.arange(2 * pairs).reshape(2, pairs)
    )
    points = (x[..., a] + 1j * x[..., b]) * turns[:, None]
    y = x.copy()
    y[..., a], y[..., b] = points.real, points.imag
    return y


def RotaryEmbedding(
    x,
    positions,
    cos,
    sin,
    interleaved=0,
    num_heads=0,
    rotary_embedding_dim=0,
    is_packed_batching=0,
    scale=1,
):
    heads = x if x.ndim == 4 else heads_of(x, num_heads or x.shape[2] // (2 * cos.shape[1]))
    positions = positions if positions.ndim == 2 else positions + np.arange(heads.shape[2])[None]
    turns = (cos + 1j * sin)[positions]
    y = turned(heads, turns[..., : (rotary_embedding_dim or heads.shape[3]) // 2], interleaved)
    return y if x.ndim == 4 else joined(y)


def MRotaryEmbedding(x, positions, cos, sin, mrope_section, mrope_layout=0, scale=1, **attributes):
    t, h, w = mrope_section
    own = (
        {1: slice(1, 3 * h, 3), 2: slice(2, 3 * w, 3)}
        if mrope_layout
        else {1: slice(t, t + h), 2: slice(t + h, None)}
    )
    turns = scale * (cos + 1j * sin)[positions]
    for stream, pairs in own.items():
        turns[0, ..., pairs] = turns[stream, ..., pairs]
    table, rows = turns[0].reshape(-1, cos.shape[1]), np.arange(positions[0].size)
    return RotaryEmbedding(
        x, rows.reshape(positions.shape[1:]), table.real, table.imag, **attributes
    )


def caches(pairs, T, positions=16):
    angles = normal(positions, pairs, scale=3)
    return np.cos(angles).astype(T), np.sin(angles).astype(T)


def rotations(T):
    x, positions = normal(2, 3, 16, type=T), rng.integers(0, 16, (2, 3))
    for interleaved in (0, 1):
        flag = {"interleaved": interleaved}
        yield Node(RotaryEmbedding, x, positions, *caches(4, T), **flag)
        yield Node(RotaryEmbedding, heads_of(x, 2), np.array([5]), *caches(4, T), **flag)
        part = {"num_heads": 2, "rotary_embedding_dim": 4}
        yield Node(RotaryEmbedding, x, positions, *caches(2, T), **part, **flag)
    yield Node(RotaryEmbedding, x, positions, *caches(4, T), is_packed_batching=1, scale=1.0)
    why = "it takes the rows of a cache to be as long as the rotation"
    yield Node(RotaryEmbedding, x, positions, *caches(4, T), **part, not_onnxruntime=why)


def multimodal_rotations(T):
    op, x, positions = MRotaryEmbedding, normal(2, 3, 32, type=T), rng.integers(0, 16, (3, 2, 3))
    for layout in (0, 1):
        whole = {"mrope_section": [4, 2, 2], "mrope_layout": layout}
        yield Node(op, x, positions, *caches(8, T), num_heads=2, **whole)
        yield Node(op, heads_of(x, 2), positions, *caches(8, T), interleaved=1, **whole)
        part = {"mrope_section": [3, 2, 1], "num_heads": 2, "rotary_embedding_dim": 12}
        yield Node(op, x, positions, *caches(6, T), mrope_layout=layout, scale=0.5, **part)
    yield Node(
        op, x, positions, *caches(8, T), mrope_section=[8, 0, 0], num_heads=2, is_packed_batching=1
    )


def is_padding(mask, batch, entry, query, key, past):
    if mask.ndim == 1:
        return key >= mask[entry] or (len(mask) == 2 * batch and key < mask[batch + entry])
    return not {
        2: lambda: mask[entry],
        3: lambda: mask[entry, query],
        4: lambda: mask[entry, 0, past + query],
    }[mask.ndim]()[key]


def attend(q, k, v, mask, bias, past, scale=None, unidirectional=0, mask_filter_value=-10000):
    scores = plus(q @ k.swapaxes(2, 3) * (scale or q.shape[3] ** -0.5), bias)
    for entry, query, key in np.ndindex(len(q), q.shape[2], k.shape[2]):
        if mask is not None and is_padding(mask, len(q), entry, query, key, past):
            scores[entry, :, query, key] += mask_filter_value
        if unidirectional and key > past + query:
            scores[entry, :, query, key] = -np.inf
    return joined(softmax(scores) @ v), k, v, scores


def MultiHeadAttention(
    q,
    k=None,
    v=None,
    bias=None,
    mask=None,
    score_bias=None,
    past_k=None,
    past_v=None,
    *,
    num_heads,
    **attributes,
):
    if v is None:
        packed = q if k is None else k
        *own, k, v = (part.reshape(*part.shape[:2], -1) for part in np.moveaxis(packed, 3, 0))
        q = own[0] if own else q
    biases = [0] * 3 if bias is None else np.split(bias, [q.shape[2], 2 * q.shape[2]])
    q, k, v = (
        x if x.ndim == 4 else heads_of(x + b, num_heads)
        for x, b in zip((q, k, v), biases, strict=True)
    )
    if past_k is None:
        return attend(q, k, v, mask, score_bias, 0, **attributes)
    k, v = np.concatenate([past_k, k], 2), np.concatenate([past_v, v], 2)
    return attend(q, k, v, mask, score_bias, past_k.shape[2], **attributes)


def Attention(
    x, w, bias, mask=None, past=None, score_bias=None, *, qkv_hidden_sizes=None, **attributes
):
    cuts = 3 if qkv_hidden_sizes is None else np.cumsum(qkv_hidden_sizes[:2])
    parts = np.split(x @ w + bias, cuts, -1)
    cache = () if past is None else past
    y, k, v, _ = MultiHeadAttention(*parts, None, mask, score_bias, *cache, **attributes)
    return y, [k, v]


def QAttention(x, w, bias, sx, sw, mask=None, zx=None, zw=None, past=None, **attributes):
    return Attention(real(x, sx, zx), real(w, sw, zw), bias, mask, past, **attributes)


def masks(queries, keys):
    yield i32([keys, 2])
    yield i32([[1] * keys, [1, 0] + [1] * (keys - 2)])
    yield i32(np.arange(keys) <= rng.integers(0, keys, (2, queries, 1)))


def multi_head(T):
    op, two = MultiHeadAttention, {"num_heads": 2}
    q, k, v = normal(2, 3, 8, type=T), normal(2, 5, 8, type=T), normal(2, 5, 12, type=T)
    bias, past = normal(28, type=T), normal(2, 2, 2, 4, 4, type=T)
    own = normal(3, 2, 3, 8, type=T)
    yield Node(op, q, k, v, **two)
    yield Node(op, q, k, v, bias, scale=0.25, **two)
    yield Node(op, q, heads_of(k, 2), heads_of(v[..., :8], 2), bias[:24], **two)
    yield from (Node(op, q, k, v, None, mask, **two) for mask in masks(3, 5))
    yield Node(op, q, k, v, None, i32([[1, 0, 0, 1, 1]] * 2), mask_filter_value=-2.0, **two)
    for shape in [(2, 2), (1, 2), (2, 1)]:
        yield Node(op, q, k, v, None, None, normal(*shape, 3, 5, type=T), **two)
    yield Node(op, *own, unidirectional=1, outputs=3, **two)
    yield Node(op, *own, bias[:24], None, None, *past, unidirectional=1, outputs=3, **two)
    yield Node(op, *own, None, i32([7, 5]), None, *past, outputs=3, **two)
    yield Node(op, *own[:, :, :1], None, None, None, *past, unidirectional=1, outputs=3, **two)
    yield Node(op, *own, None, None, normal(1, 2, 3, 7, type=T), *past, outputs=4, **two)
    yield Node(op, normal(2, 3, 2, 3, 4, type=T), None, None, bias[:24], **two, **NO_KERNEL)
    yield Node(op, q, normal(2, 5, 2, 2, 4, type=T), **two, **NO_KERNEL)
    why = "with more keys than queries, it lets a query see later keys"
    yield Node(op, q, k, v, unidirectional=1, not_onnxruntime=why, **two)


def self_attention(T):
    two = {"num_heads": 2}
    inputs = normal(2, 3, 6, type=T), normal(6, 24, type=T, scale=0.4), normal(24, type=T)
    past = normal(2, 2, 2, 4, 4, type=T)
    yield Node(Attention, *inputs, **two)
    yield Node(Attention, *inputs, qkv_hidden_sizes=[6, 6, 12], scale=0.5, **two)
    for mask in [*masks(3, 3), i32([3, 2, 1, 0])]:
        yield Node(Attention, *inputs, mask, **two)
    yield Node(
        Attention, *inputs, i32([[1, 0, 1]] * 2), mask_filter_value=-2.0, unidirectional=1, **two
    )
    yield Node(Attention, *inputs, None, None, normal(1, 2, 3, 3, type=T), **two)
    yield Node(Attention, *inputs, i32([7, 6]), past, unidirectional=1, outputs=2, **two)
    square = i32(np.tril(np.ones((2, 1, 9, 9))))
    yield Node(Attention, *inputs, square, past, outputs=2, **two, **NO_KERNEL)
    for shape in [(), (24,)]:
        given = codes(2, 3, 6), small_codes(6, 24), inputs[2]
        scales = positive(type=T, scale=0.01), positive(*shape, type=T, scale=0.01)
        zeros = np.uint8(120), small_codes(*shape) // 8
        yield Node(QAttention, *given, *scales, i32([3, 2]), **two)
        yield Node(
            QAttention, *given, *scales, i32([3, 2]), scale=0.25, mask_filter_value=-2.0, **two
        )
        yield Node(
            QAttention, *given, *scales, None, *zeros, past, unidirectional=1, outputs=2, **two
        )


FAMILIES = dict.fromkeys([rotations, multimodal_rotations, multi_head, self_attention], FLOATS)
