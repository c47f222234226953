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


def RotaryEmbedding(x, positions, cos, sin, interleaved=0, num_heads=0, rotary_embedding_dim=0):
    heads = x if x.ndim == 4 else heads_of(x, num_heads or x.shape[2] // (2 * cos.shape[1]))
    positions = positions if positions.ndim == 2 else positions + np.arange(heads.shape[2])[None]
    y = turned(heads, (cos + 1j * sin)[positions], interleaved)
    return y if x.ndim == 4 else joined(y)


def caches(pairs, T):
    angles = normal(16, pairs, scale=3)
    return np.cos(angles).astype(T), np.sin(angles).astype(T)


def rotations(T):
    x, positions = normal(2, 3, 16, type=T), rng.integers(0, 16, (2, 3))
    for interleaved in (0, 1):
        flag = {"interleaved": interleaved}
        yield Node(RotaryEmbedding, x, positions, *caches(4, T), **flag)
        yield Node(RotaryEmbedding, heads_of(x, 2), np.array([5]), *caches(4, T), **flag)
        part = {"num_heads": 2, "rotary_embedding_dim": 4}
        yield Node(RotaryEmbedding, x, positions, *caches(2, T), **part, **flag)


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
            QAttention, *given, *scales, None, *zeros, past, unidirectional=1, outputs=2, **two
        )


def GroupQueryAttention(
    q,
    k,
    v,
    past_k,
    past_v,
    last,
    total,
    cos=None,
    sin=None,
    positions=None,
    bias=None,
    sinks=None,
    k_scale=None,
    v_scale=None,
    q_norm=None,
    k_norm=None,
    counts=None,
    *,
    num_heads,
    kv_num_heads,
    scale=None,
    softcap=0,
    causal=1,
    local_window_size=-1,
    sliding_window_cache=0,
    smooth_softmax=0,
    do_rotary=0,
    rotary_interleaved=0,
    qk_output=0,
):
    if k is None:
        every = heads_of(q, num_heads + 2 * kv_num_heads)
        q, k, v = np.split(every, [num_heads, num_heads + kv_num_heads], 1)
    else:
        q, k, v = heads_of(q, num_heads), heads_of(k, kv_num_heads), heads_of(v, kv_num_heads)
    batch, _, length, size = q.shape
    if q_norm is not None:
        q, k = (
            x * w / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6)
            for x, w in [(q, q_norm), (k, k_norm)]
        )
    before = last + 1 - (length if counts is None else counts)
    before = before * 0 if total == length and counts is None else before
    if positions is not None and total == length:
        positions = positions[:1, :1] + np.arange(length)
    if do_rotary:
        turns = (cos + 1j * sin)[
            before[:, None] + np.arange(length) if positions is None else positions
        ]
        q, k = (
            turned(q, turns, rotary_interleaved),
            turned(k, turns, rotary_interleaved) if k.size else k,
        )
    capacity = 0 if past_k is None else past_k.shape[2]

    def resident(tokens):
        """The positions that the cache holds, found by adding one token at a time."""
        held = []
        for position in range(tokens):
            held.append(position)
            if sliding_window_cache and len(held) > capacity:
                held = held[-local_window_size:]
        return held

    y, shown = np.zeros(q.shape), np.zeros((batch, num_heads, length, total))
    rows = capacity if sliding_window_cache else max(capacity, total)
    present = np.zeros((2, batch, kv_num_heads, rows, size))
    for entry in range(batch):
        cached = before[entry] if k.size else last[entry] + 1
        tokens = {
            p: np.stack([past_k[entry, :, i], past_v[entry, :, i]])
            for i, p in enumerate(resident(cached))
        }
        tokens |= {
            cached + i: np.stack([k[entry, :, i], v[entry, :, i]]) for i in range(k.shape[2])
        }
        for row, position in enumerate(resident(cached + k.shape[2])):
            present[:, entry, :, row] = tokens[position]
        for head, query in np.ndindex(num_heads, length):
            own = min(before[entry] + query, last[entry])
            start = max(0, own + 1 - local_window_size) if local_window_size > 0 else 0
            seen = list(range(start, (own if causal else last[entry]) + 1))
            keys, values = np.stack(
                [tokens[p][:, head * kv_num_heads // num_heads] for p in seen], 1
            )
            scores = keys @ q[entry, head, query] * (scale or size**-0.5)
            scores = softcap * np.tanh(scores / softcap) if softcap else scores
            if bias is not None:
                scores += np.broadcast_to(bias, shown.shape)[entry, head, query, seen]
            sink = smooth_softmax if sinks is None else np.exp(sinks[head])
            weights = np.exp(scores) / (np.exp(scores).sum() + sink)
            y[entry, head, query] = weights @ values
            shown[entry, head, query, seen] = scores if qk_output == 1 else weights
    return joined(y), *present, shown


def grouped(T):
    def step(length, totals, capacity, *more, is_packed=False, fresh=None, outputs=3, **attributes):
        batch, fresh = len(totals), length if fresh is None else fresh
        parts = [normal(batch, length, 64, type=T), *normal(2, batch, fresh, 32, type=T)]
        parts = [np.concatenate(parts, 2), None, None] if is_packed else parts
        past = [None] * 2 if capacity is None else normal(2, batch, 2, capacity, 16, type=T)
        inputs = *parts, *past, i32(totals) - 1, i32(max(totals)), *more
        return Node(
            GroupQueryAttention, *inputs, outputs=outputs, num_heads=4, kv_num_heads=2, **attributes
        )

    # A prompt, a padded one, a later chunk, one token, and one token in a roomy buffer.
    for length, totals, capacity in [
        (4, [4], None),
        (4, [4, 2], 0),
        (3, [7], 4),
        (1, [6, 3], 5),
        (1, [4, 5], 8),
    ]:
        shape, total = (length, totals, capacity), max(totals)
        yield step(*shape)
        yield step(*shape, is_packed=True, scale=0.5, softcap=1.5)
        yield step(*shape, local_window_size=3, smooth_softmax=1)
        yield step(*shape, *caches(8, T), do_rotary=1)
        yield step(*shape, *caches(8, T), is_packed=True, do_rotary=1, rotary_interleaved=1)
        yield step(*shape, *caches(8, T), rng.integers(0, 12, (len(totals), length)), do_rotary=1)
        bias, sinks = normal(1, 4, length, total, type=T), normal(4, type=T)
        yield step(*shape, None, None, None, bias, sinks, softcap=2.0)
        yield step(*shape, causal=0)
    for stage in (1, 2):
        yield step(3, [7], 4, qk_output=stage, outputs=4)
        yield step(1, [6, 3], 5, qk_output=stage, outputs=4)
    yield step(2, [5], 5, *caches(8, T), fresh=0, do_rotary=1)
    yield step(3, [7], 4, *[None] * 7, *normal(2, 16, type=T), **NO_KERNEL)
    yield step(3, [7, 5], 7, *[None] * 9, i32([3, 3]))
    for length, total, capacity in [(1, 9, 3), (1, 8, 5), (4, 11, 5), (5, 5, 3)]:
        yield step(length, [total], capacity, local_window_size=3, sliding_window_cache=1)
    why = "it does not write the unused rows of a windowed cache, which the definition allows"
    yield step(1, [9], 5, local_window_size=3, sliding_window_cache=1, not_onnxruntime=why)


def nodes():
    for T in FLOATS:
        for family in (rotations, multi_head, self_attention, grouped):
            yield from family(T)
