"""Attention whose heads share keys and values in a cache, one query at a time."""

import functools
import itertools

import ml_dtypes
import numpy as np

from .attention import caches, heads_of, joined, turned
from .nodes import FLOATS, HALVES, NO_KERNEL, Node, codes, i32, normal, positive, rng, softmax
from .packed import unpacked

FLOAT8 = ml_dtypes.float8_e4m3fn
HEADS = {"num_heads": 4, "kv_num_heads": 2}


def split_heads(q, k, v, num_heads, kv_num_heads):
    if k is not None:
        return heads_of(q, num_heads), heads_of(k, kv_num_heads), heads_of(v, kv_num_heads)
    every = heads_of(q, num_heads + 2 * kv_num_heads)
    return np.split(every, [num_heads, num_heads + kv_num_heads], 1)


def rms_normal(x, weights, epsilon):
    return (
        x if weights is None else x * weights / np.sqrt((x * x).mean(-1, keepdims=True) + epsilon)
    )


def stored(x, scale, type):
    """As a cache of this type holds it. A uint8 holds two numbers, each plus 8."""
    if scale is None:
        return x
    if type == FLOAT8:
        return np.clip(x / scale, -448, 448).astype(type)
    if type == np.int8:
        return np.clip(np.rint(x / scale), -128, 127).astype(type)
    halves = np.clip(np.rint(x / scale), -8, 7) + 8
    return (halves[..., ::2] + 16 * halves[..., 1::2]).astype(type)


def restored(x, scale):
    if scale is None:
        return x
    return (unpacked(x, 4) - 8 if x.dtype == np.uint8 else x.astype(float)) * scale


def weights_of(scores, sink):
    """`sink` is a score with no value. With no score but minus infinity, they are zeros."""
    total = np.exp(scores).sum() + np.exp(sink)
    return np.exp(scores) / (total or 1)


def scores_of(keys, query, scale, softcap=0):
    scores = keys @ query * (scale or len(query) ** -0.5)
    return softcap * np.tanh(scores / softcap) if softcap else scores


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
    qk_norm_epsilon=1e-6,
    q_norm_epsilon=None,
    k_norm_epsilon=None,
    **cache_format,
):
    """What the definition leaves open is zeros, but for the padding of a first prompt."""
    q, k, v = split_heads(q, k, v, num_heads, kv_num_heads)
    batch, _, length, size = q.shape
    q = rms_normal(q, q_norm, q_norm_epsilon or qk_norm_epsilon)
    k = rms_normal(k, k_norm, k_norm_epsilon or qk_norm_epsilon)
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
    if cache_format:
        k, v = stored(k, k_scale, past_k.dtype), stored(v, v_scale, past_v.dtype)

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
    present = np.zeros((2, batch, kv_num_heads, rows, k.shape[3]), k.dtype)
    for entry in range(batch):
        cached = before[entry] if k.size else last[entry] + 1
        tokens = {
            p: np.stack([past_k[entry, :, i], past_v[entry, :, i]])
            for i, p in enumerate(resident(cached))
        }
        fresh = k.shape[2] if counts is None else counts[entry]
        tokens |= {cached + i: np.stack([k[entry, :, i], v[entry, :, i]]) for i in range(fresh)}
        for row, position in enumerate(resident(cached + fresh)):
            present[:, entry, :, row] = tokens[position]
        for head, query in np.ndindex(num_heads, length if counts is None else fresh):
            own = min(before[entry] + query, last[entry])
            start = max(0, own + 1 - local_window_size) if local_window_size > 0 else 0
            seen = list(range(start, (own if causal else last[entry]) + 1))
            keys, values = (
                restored(x, factor).reshape(kv_num_heads, -1, size)[
                    head * kv_num_heads // num_heads
                ]
                for x, factor in zip(
                    np.stack([tokens[p] for p in seen], 2), (k_scale, v_scale), strict=True
                )
            )
            scores = scores_of(keys, q[entry, head, query], scale, softcap)
            if bias is not None:
                scores += np.broadcast_to(bias, shown.shape)[entry, head, query, seen]
            sink = (0 if smooth_softmax else -np.inf) if sinks is None else sinks[head]
            weights = weights_of(scores, sink)
            y[entry, head, query] = weights @ values
            shown[entry, head, query, seen] = scores if qk_output == 1 else weights
    return joined(y), *present, shown


def projections(T, batch, length, fresh, is_packed):
    parts = [normal(batch, length, 64, type=T), *normal(2, batch, fresh, 32, type=T)]
    return [np.concatenate(parts, 2), None, None] if is_packed else parts


def step(T, length, totals, capacity, *more, is_packed=False, fresh=None, outputs=3, **attributes):
    parts = projections(T, len(totals), length, length if fresh is None else fresh, is_packed)
    past = [None] * 2 if capacity is None else normal(2, len(totals), 2, capacity, 16, type=T)
    inputs = *parts, *past, i32(totals) - 1, i32(max(totals)), *more
    return Node(GroupQueryAttention, *inputs, outputs=outputs, **HEADS, **attributes)


def grouped(T):
    # A prompt, a padded one, a later chunk, one token, and one token in a roomy buffer.
    for length, totals, capacity in [
        (4, [4], None),
        (4, [4, 2], 0),
        (3, [7], 4),
        (1, [6, 3], 5),
        (1, [4, 5], 8),
    ]:
        shape, total = (length, totals, capacity), max(totals)
        yield step(T, *shape)
        yield step(T, *shape, is_packed=True, scale=0.5, softcap=1.5)
        yield step(T, *shape, local_window_size=3, smooth_softmax=1)
        yield step(T, *shape, *caches(8, T), do_rotary=1)
        yield step(T, *shape, *caches(8, T), is_packed=True, do_rotary=1, rotary_interleaved=1)
        yield step(
            T, *shape, *caches(8, T), rng.integers(0, 12, (len(totals), length)), do_rotary=1
        )
        bias, sinks = normal(1, 4, length, total, type=T), normal(4, type=T)
        yield step(T, *shape, None, None, None, bias, sinks, softcap=2.0)
        yield step(T, *shape, causal=0)
    for stage in (1, 2):
        yield step(T, 3, [7], 4, qk_output=stage, outputs=4)
        yield step(T, 1, [6, 3], 5, qk_output=stage, outputs=4)
    yield step(T, 2, [5], 5, *caches(8, T), fresh=0, do_rotary=1)
    for epsilons in [{}, {"qk_norm_epsilon": 0.5}, {"q_norm_epsilon": 0.25, "k_norm_epsilon": 2.0}]:
        yield step(T, 3, [7], 4, *[None] * 7, *normal(2, 16, type=T), **epsilons, **NO_KERNEL)
    for counts in ([3, 3], [3, 1], [3, 0]):
        yield step(T, 3, [7, 4], 7, *[None] * 9, i32(counts))
    yield step(T, 1, [71], 70, local_window_size=33)
    for length, total, capacity in [(1, 9, 3), (1, 8, 5), (1, 9, 5), (4, 11, 5), (5, 5, 3)]:
        yield step(T, length, [total], capacity, local_window_size=3, sliding_window_cache=1)


def left_padded(T):
    """The bias hides the first tokens of each row, and so all that those tokens could see."""
    for window in [{}, {"local_window_size": 2}]:
        bias = np.where(np.arange(5) < [[2], [0], [4]], -np.inf, 0).astype(T)
        bias = np.broadcast_to(bias[:, None, None], (3, 1, 5, 5))
        yield step(T, 5, [5] * 3, None, None, None, None, bias, **window)


def quantized_caches(T):
    def quantized(type, mode, length, totals, capacity, *tables, **attributes):
        bits = 4 if type == np.uint8 else 8
        shape = (1,) if mode == "PER_TENSOR" else (1, 2, 1, 16)
        scales = [positive(*shape, scale=4 / 2**bits) for _ in range(2)]
        attributes |= {"k_quant_type": mode, "v_quant_type": mode, "kv_cache_bit_width": bits}
        node = step(
            T, length, totals, capacity, *tables, *[None] * (5 - len(tables)), *scales, **attributes
        )
        shape = (2, len(totals), 2, capacity, 2 * bits)
        node.inputs[3:5] = (
            normal(*shape, scale=40).astype(type) if type == FLOAT8 else codes(*shape, type=type)
        )
        return node

    for type, mode in itertools.product((np.int8, np.uint8), ("PER_TENSOR", "PER_CHANNEL")):
        for shape in [(4, [4], 0), (3, [7], 4), (1, [6, 3], 5), (1, [4, 5], 8)]:
            yield quantized(type, mode, *shape)
        yield quantized(type, mode, 1, [6], 5, is_packed=True, local_window_size=3, softcap=1.5)
        # In float16, the definition does not say whether a turned key is rounded first.
        if np.float32 == T:
            yield quantized(type, mode, 3, [7], 4, *caches(8, T), do_rotary=1)
    for mode in ("PER_TENSOR", "PER_CHANNEL"):
        yield quantized(FLOAT8, mode, 3, [7], 4, **NO_KERNEL)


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
    cos=None,
    sin=None,
    *,
    num_heads,
    kv_num_heads,
    sparse_block_size,
    scale=None,
    do_rotary=0,
    rotary_interleaved=0,
):
    q, k, v = split_heads(q, k, v, num_heads, kv_num_heads)
    length = q.shape[2]
    before = totals * 0 if total == length else totals - length
    if do_rotary:
        turns = (cos + 1j * sin)[before[:, None] + np.arange(length)]
        q, k = turned(q, turns, rotary_interleaved), turned(k, turns, rotary_interleaved)
    y, present = np.zeros(q.shape), np.zeros((2, *past_k.shape))
    for entry, first in enumerate(before):
        for cache, past, fresh in zip(present, (past_k, past_v), (k, v), strict=True):
            cache[entry, :, : totals[entry]] = np.hstack([past[entry, :, :first], fresh[entry]])[
                :, : totals[entry]
            ]
        for head, query in np.ndindex(num_heads, totals[entry] - first):
            layout, row = head % len(starts), (first + query) // sparse_block_size
            blocks = columns[layout, starts[layout, row] : starts[layout, row + 1]]
            seen = [p for p in range(first + query + 1) if p // sparse_block_size in blocks]
            keys, values = present[:, entry, head * kv_num_heads // num_heads, seen]
            y[entry, head, query] = softmax(scores_of(keys, q[entry, head, query], scale)) @ values
    return joined(y), *present


def sparse(T):
    starts = i32([[0, 1, 2, 4, 6], [0, 1, 3, 5, 8]])
    columns = i32([[0, 1, 1, 2, 0, 3, -1, -1], [0, 0, 1, 0, 2, 1, 2, 3]])

    def sparse_step(length, totals, *tables, layouts=2, is_packed=False, **attributes):
        parts = projections(T, len(totals), length, length, is_packed)
        past = normal(2, len(totals), 2, 64, 16, type=T)
        rest = starts[:layouts], columns[:layouts], i32(max(totals)), i32(totals), *tables
        return Node(
            SparseAttention,
            *parts,
            *past,
            *rest,
            outputs=3,
            sparse_block_size=16,
            **HEADS,
            **attributes,
        )

    for length, totals in [(50, [50]), (1, [35]), (1, [64, 64]), (1, [64, 20]), (34, [34, 19])]:
        is_ragged = len(set(totals)) > 1
        why = "a shorter row of a batch does not get what it gets alone" if is_ragged else None
        node = functools.partial(sparse_step, length, totals, not_onnxruntime=why)
        yield node()
        yield node(layouts=1, is_packed=True, scale=0.5)
        for flag in (0, 1):
            yield node(*caches(8, T, 64), do_rotary=1, rotary_interleaved=flag)


def PagedAttention(
    q,
    k,
    v,
    keys,
    values,
    ends,
    pasts,
    table,
    cos=None,
    sin=None,
    slots=None,
    sinks=None,
    q_norm=None,
    k_norm=None,
    k_scale=None,
    v_scale=None,
    metadata=None,
    *,
    num_heads,
    kv_num_heads,
    scale=None,
    softcap=0,
    is_causal=1,
    local_window_size=-1,
    do_rotary=0,
    rotary_interleaved=0,
    rotary_offset=0,
    qk_norm_epsilon=1e-6,
    kv_cache_layout="SEPARATE",
    v_head_size=None,
    **cache_format,
):
    if kv_cache_layout == "LATENT":
        v, values, v_scale = k, keys, k_scale
    q, k, v = split_heads(
        *(x if x is None else x[None] for x in (q, k, v)), num_heads, kv_num_heads
    )
    q, k = rms_normal(q, q_norm, qk_norm_epsilon), rms_normal(k, k_norm, qk_norm_epsilon)
    tokens = [(b, past + i) for b, past in enumerate(pasts) for i in range(ends[b + 1] - ends[b])]
    if do_rotary:
        turns = (cos + 1j * sin)[[[position for _, position in tokens]]]
        q, k = (
            np.concatenate(
                [x[..., :rotary_offset], turned(x[..., rotary_offset:], turns, rotary_interleaved)],
                3,
            )
            for x in (q, k)
        )
    v = k if kv_cache_layout == "LATENT" else v
    page, keys, values = keys.shape[1], keys.copy(), values.copy()
    for token, (b, position) in enumerate(tokens):
        slot = (
            table[b, position // page] * page + position % page if slots is None else slots[token]
        )
        for cache, x, factor in [(keys, k, k_scale), (values, v, v_scale)] * int(slot >= 0):
            cache[divmod(slot, page)] = stored(x[0], factor, cache.dtype)[:, token]
    y = []
    for token, (b, position) in enumerate(tokens):
        start = max(0, position + 1 - local_window_size) if local_window_size > 0 else 0
        seen = np.arange(start, position + 1 if is_causal else pasts[b] + ends[b + 1] - ends[b])
        seen = seen[table[b, seen // page] >= 0]
        own_keys, own_values = (
            restored(cache[table[b, seen // page], seen % page].swapaxes(0, 1), factor)
            for cache, factor in [(keys, k_scale), (values, v_scale)]
        )
        for head in range(num_heads):
            shared = head * kv_num_heads // num_heads
            scores = scores_of(own_keys[shared], q[0, head, token], scale, softcap)
            weights = weights_of(scores, -np.inf if sinks is None else sinks[head])
            y.append(weights @ own_values[shared, :, :v_head_size])
    return np.reshape(y, (len(tokens), -1)), keys, values


def paged(T):
    def paged_step(
        *more, is_packed=False, type=None, table=((5, 2), (0, -1), (3, 1)), **attributes
    ):
        """A chunk that crosses into a new page, a first prompt, and one token."""
        parts = [x if x is None else x[0] for x in projections(T, 1, 8, 8, is_packed)]
        pages = normal(2, 6, 16, 2, 16, type=type or T, scale=30 if type else 1)
        inputs = *parts, *pages, i32([0, 4, 7, 8]), i32([14, 0, 20]), i32(table), *more
        return Node(PagedAttention, *inputs, outputs=3, **HEADS, **attributes, **NO_KERNEL)

    yield paged_step()
    yield paged_step(is_packed=True, scale=0.5, softcap=1.5)
    yield paged_step(table=((5, 2), (0, -1), (-1, 1)))
    for causal in (0, 1):
        yield paged_step(is_causal=causal, local_window_size=3)
    for flag in (0, 1):
        yield paged_step(*caches(8, T, 32), do_rotary=1, rotary_interleaved=flag)
    yield paged_step(None, None, i32([94, 95, -1, 33, 0, 1, 2, 70]))
    yield paged_step(None, None, None, normal(4, type=T))
    yield paged_step(*[None] * 4, *normal(2, 16, type=T), qk_norm_epsilon=0.5)
    yield paged_step(*[None] * 8, i32([4, 32]))
    for (name, type), (mode, shape) in itertools.product(
        [("int8", np.int8), ("float8e4m3fn", FLOAT8)],
        [("PER_TENSOR", (1,)), ("PER_CHANNEL", (2, 1, 16))],
    ):
        formats = {
            "k_quant_type": mode,
            "v_quant_type": mode,
            "k_cache_dtype": name,
            "v_cache_dtype": name,
        }
        yield paged_step(*[None] * 6, *positive(2, *shape, scale=0.03), type=type, **formats)
    inputs = normal(3, 96, type=T), normal(3, 24, type=T), None, normal(3, 16, 1, 24, type=T), None
    inputs += i32([0, 2, 3]), i32([5, 17]), i32([[1, -1], [2, 0]]), *caches(4, T, 32)
    latent = {"kv_cache_layout": "LATENT", "v_head_size": 16, "do_rotary": 1, "rotary_offset": 16}
    yield Node(
        PagedAttention,
        *inputs,
        outputs=2,
        num_heads=4,
        kv_num_heads=1,
        scale=0.25,
        **latent,
        **NO_KERNEL,
    )


FAMILIES = dict.fromkeys([grouped, left_padded, quantized_caches, sparse], FLOATS) | {paged: HALVES}
