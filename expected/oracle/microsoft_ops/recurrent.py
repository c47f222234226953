"""Linear attention and causal convolution, one token at a time, and the gates around them."""

import itertools

import ml_dtypes
import numpy as np

from .nodes import FLOATS, NO_KERNEL, Node, i32, normal, plus, positive, sigmoid

RULES = "linear", "gated", "delta", "gated_delta"


def softplus(x):
    return np.logaddexp(x, 0)


def in_window(states, window):
    """`states` has the one before the first token, and then the one after each."""
    if not window:
        return states[-1]
    return np.stack(([np.zeros_like(states[0])] * window + states[1:])[-window:])


def updated(state, k, v, decay, beta, rule):
    """One head's state, as [key features, value features], and what the token wrote to it."""
    if "gated" in rule:
        state = np.exp(decay).reshape(-1, 1) * state
    written = beta * (v - k @ state) if "delta" in rule else v
    return state + np.outer(k, written), written


def LinearAttention(
    q,
    k,
    v,
    past=None,
    decay=None,
    beta=None,
    *,
    q_num_heads,
    kv_num_heads,
    update_rule="gated_delta",
    scale=0,
    chunk_size=64,
    state_window=0,
):
    (batch, length), size = q.shape[:2], q.shape[2] // q_num_heads
    q, k = (x.reshape(batch, length, -1, size) for x in (q, k))
    v = v.reshape(batch, length, kv_num_heads, -1)
    decay = (v if decay is None else decay).reshape(batch, length, kv_num_heads, -1)
    beta = np.broadcast_to(1 if beta is None else beta, v.shape[:3])
    states = [np.zeros((batch, kv_num_heads, size, v.shape[3]))]
    if past is not None:
        states = [past[-1] if state_window else past]
    heads = max(q_num_heads, kv_num_heads)
    y = np.zeros((batch, length, heads, v.shape[3]))
    for t in range(length):
        state = states[-1].copy()
        for b, h in np.ndindex(batch, kv_num_heads):
            key = k[b, t, h * k.shape[2] // kv_num_heads]
            state[b, h], _ = updated(
                state[b, h], key, v[b, t, h], decay[b, t, h], beta[b, t, h], update_rule
            )
        for b, h in np.ndindex(batch, heads):
            y[b, t, h] = q[b, t, h * q_num_heads // heads] @ state[b, h * kv_num_heads // heads]
        states.append(state)
    return y.reshape(batch, length, -1) * (scale or size**-0.5), in_window(states, state_window)


def linear(T):
    def node(
        rule="gated_delta",
        length=5,
        heads=(2, 2, 2),
        decays=1,
        rates=None,
        has_past=True,
        **attributes,
    ):
        queries, keys, values = heads
        window = [attributes["state_window"]] if "state_window" in attributes else []
        inputs = (
            normal(2, length, queries * 4, type=T),
            normal(2, length, keys * 4, type=T, scale=0.4),
            normal(2, length, values * 3, type=T),
            normal(*window, 2, values, 4, 3, type=T) if has_past else None,
            -positive(2, length, values * decays, type=T, scale=0.5) if "gated" in rule else None,
            positive(2, length, rates or values, type=T, scale=0.6) if "delta" in rule else None,
        )
        attributes |= {} if rule == "gated_delta" else {"update_rule": rule}
        return Node(
            LinearAttention,
            *inputs,
            outputs=2,
            q_num_heads=queries,
            kv_num_heads=values,
            **attributes,
        )

    for rule in RULES:
        yield node(rule)
        yield node(rule, length=1, decays=4, rates=1, scale=0.25)
        yield node(rule, length=9, has_past=False, decays=4, chunk_size=4)
    for heads in [(4, 2, 2), (2, 2, 4), (2, 4, 4), (4, 1, 2)]:
        yield node(heads=heads)
    for length, window in [(5, 3), (2, 4)]:
        yield node(length=length, state_window=window, **NO_KERNEL)


def GatedDeltaNet(
    q,
    k,
    v,
    ends=None,
    decay=None,
    beta=None,
    past=None,
    a_log=None,
    dt_bias=None,
    counts=None,
    is_active=1,
    *,
    update_rule="gated_delta",
    scale=0,
    chunk_size=64,
    qk_l2_norm=0,
    gate_activation="none",
    gate_lower_bound=-5,
    beta_activation="none",
    state_update_capacity=0,
):
    if k is None:
        _, heads, width, size = past.shape
        cut = (q.shape[-1] - heads * width) // 2
        parts = zip(np.split(q, [cut, 2 * cut], -1), (size, size, width), strict=True)
        q, k, v = (x.reshape(*x.shape[:-1], -1, last) for x, last in parts)
    shape, (heads, width), size = v.shape, v.shape[-2:], q.shape[-1]
    batch = len(ends) - 1 if ends is not None else len(v if past is None else past)
    q, k, v = (x.reshape(-1, *x.shape[-2:]) for x in (q, k, v))
    ends = np.arange(batch + 1) * len(v) // batch if ends is None else ends
    if qk_l2_norm:
        q, k = (x / np.linalg.norm(x, axis=2, keepdims=True) for x in (q, k))
    decay = np.zeros((*v.shape[:2], 1)) if decay is None else decay.reshape(len(v), heads, -1)
    if gate_activation != "none":
        speed, decay = np.exp(a_log)[:, None], decay + dt_bias.reshape(heads, -1)
        is_soft = gate_activation in ("softplus", "qwen")
        decay = -speed * softplus(decay) if is_soft else gate_lower_bound * sigmoid(speed * decay)
    beta = np.ones(v.shape[:2]) if beta is None else beta.reshape(v.shape[:2])
    beta = sigmoid(beta) if beta_activation == "sigmoid" else beta
    states = np.zeros((batch, heads, size, width)) if past is None else past.swapaxes(2, 3).copy()
    y, written, logs = np.zeros(v.shape), np.zeros(v.shape), []
    for b in range(batch):
        for t, h in itertools.product(range(ends[b], ends[b + 1]), range(heads)):
            shared = h * q.shape[1] // heads
            gates = decay[t, h], beta[t, h], update_rule
            states[b, h], written[t, h] = updated(states[b, h], k[t, shared], v[t, h], *gates)
            y[t, h] = q[t, shared] @ states[b, h] * (scale or size**-0.5)
        count = min(counts[b], ends[b + 1] - ends[b]) if counts is not None and is_active else 0
        for x in np.exp(decay), k, written:
            log = np.zeros((state_update_capacity, *x.shape[1:]))
            log[:count] = x[ends[b] : ends[b] + count]
            logs += [*log.flat]
    return (
        y.reshape(shape),
        states.swapaxes(2, 3).astype(np.float32),
        np.float32(logs).reshape(batch, -1),
    )


def delta_nets(T):
    def node(
        *more,
        tokens=(2, 3),
        ends=None,
        decays=(),
        is_packed=False,
        gates=np.float32,
        has_past=True,
        outputs=2,
        **attributes,
    ):
        rule = attributes.get("update_rule", "gated_delta")
        parts = [*normal(2, *tokens, 2, 4, type=T, scale=0.4), normal(*tokens, 4, 3, type=T)]
        if is_packed:
            parts = np.concatenate([x.reshape(*tokens, -1) for x in parts], -1), None, None
        inputs = (
            None if ends is None else i32(ends),
            -positive(*tokens, 4, *decays, type=gates, scale=0.5) if "gated" in rule else None,
            positive(*tokens, 4, type=gates, scale=0.6) if "delta" in rule else None,
            normal(2, 4, 3, 4) if has_past else None,
        )
        return Node(GatedDeltaNet, *parts, *inputs, *more, outputs=outputs, **attributes)

    ragged = {"tokens": (7,), "ends": [0, 5, 7]}
    for rule in RULES:
        yield node(update_rule=rule)
        yield node(update_rule=rule, decays=(4,), scale=0.25, chunk_size=32, **ragged)
    yield node(tokens=(6,), gates=T)
    yield node(has_past=False, qk_l2_norm=1, **ragged)
    yield node(is_packed=True, qk_l2_norm=1, beta_activation="sigmoid")
    yield node(is_packed=True, **ragged)
    for name in ("softplus", "qwen"):
        yield node(*normal(2, 4), gate_activation=name)
    yield node(*normal(2, 4), gate_activation="sigmoid")
    yield node(normal(4), normal(4, 4), decays=(4,), gate_activation="kda", gate_lower_bound=-2.0)
    for more in [(), (i32([0]),)]:
        yield node(None, None, i32([2, 2]), *more, state_update_capacity=2, outputs=3, **ragged)


def CausalConvWithState(
    x,
    w,
    bias=None,
    past=None,
    *,
    activation="none",
    dilation=1,
    ndim=1,
    channels_last=0,
    state_window=0,
):
    past = past[-1] if state_window else past
    if not channels_last:
        x, past = x.swapaxes(1, 2), None if past is None else past.swapaxes(1, 2)
    kept = (w.shape[2] - 1) * dilation
    states, y = [np.zeros((len(x), kept, *x.shape[2:])) if past is None else past], []
    for t in range(x.shape[1]):
        seen = np.concatenate([states[-1], x[:, t : t + 1]], 1)
        taps = seen[:, ::dilation].reshape(len(x), -1, len(w))
        y.append(plus((taps * w[:, 0].T).sum(1), bias).reshape(x[:, t].shape))
        states.append(seen[:, 1:])
    y = np.stack(y, 1)
    y = y if activation == "none" else y * sigmoid(y)
    if not channels_last:
        y, states = y.swapaxes(1, 2), [state.swapaxes(1, 2) for state in states]
    return y, in_window(states, state_window)


def VarlenCausalConvWithState(
    x, w, ends, bias, past, counts=None, *, state_update_capacity=0, **attributes
):
    rows = np.split(x, ends[1:-1])
    results = [
        CausalConvWithState(row.T[None], w, bias, past[b : b + 1], **attributes)
        for b, row in enumerate(rows)
    ]
    log = np.zeros((len(rows), state_update_capacity, len(w)))
    for b, t in np.ndindex(log.shape[:2]):
        log[b, t] = rows[b][t] if t < min(counts[b], len(rows[b])) else 0
    return (
        np.concatenate([y[0].T for y, _ in results]),
        np.concatenate([state for _, state in results]),
        log,
    )


def causal_convolutions(T):
    op, w, bias = CausalConvWithState, normal(6, 1, 4, type=T), normal(6, type=T)
    for length, name in [(1, "silu"), (2, "swish"), (7, "none")]:
        x = normal(2, 6, length, type=T)
        yield Node(op, x, w, outputs=2)
        yield Node(op, x, w, bias, normal(2, 6, 3, type=T), activation=name, ndim=1, outputs=2)
        yield Node(op, x, w, None, normal(2, 6, 6, type=T), dilation=2, outputs=2)
        yield Node(
            op, x, w, bias, normal(3, 2, 6, 3, type=T), state_window=3, outputs=2, **NO_KERNEL
        )
    for channels in [(6,), (2, 3)]:
        x, past = normal(2, 5, *channels, type=T), normal(2, 3, *channels, type=T)
        yield Node(op, x, w, bias, past, channels_last=1, outputs=2)
    op, inputs = VarlenCausalConvWithState, (normal(8, 6, type=T), w, i32([0, 5, 6, 8]))
    yield Node(op, *inputs, bias, normal(3, 6, 3, type=T), activation="silu", outputs=2)
    yield Node(op, *inputs, None, normal(3, 6, 6, type=T), dilation=2, outputs=2)
    yield Node(
        op,
        *inputs,
        bias,
        normal(3, 6, 3, type=T),
        i32([9, 2, 0]),
        state_update_capacity=3,
        outputs=3,
    )


def LinearAttentionGate(a, dt_bias, decay_scale, b=None):
    return decay_scale * softplus(a + dt_bias), None if b is None else sigmoid(b)


def GatedRMSNorm(x, scale, gate, activation="silu", epsilon=1e-5):
    runs = x.reshape(-1, len(scale))
    y = (runs / np.sqrt((runs**2).mean(1, keepdims=True) + epsilon) * scale).reshape(x.shape)
    return y * sigmoid(gate) * (1 if activation == "sigmoid" else gate)


def GatedAdd(x, y, gate, weight=None):
    return x + y * (gate if weight is None else sigmoid(gate @ weight))


def gates(T):
    x, other = normal(2, 2, 3, 8, type=T, scale=2)
    yield Node(LinearAttentionGate, x, normal(8), -positive(8, scale=2))
    yield Node(LinearAttentionGate, x * T(20), normal(8), -positive(8, scale=2), other, outputs=2)
    yield Node(GatedRMSNorm, x, normal(8, type=T), other)
    for name in ("silu", "swish", "sigmoid"):
        yield Node(GatedRMSNorm, x, normal(4, type=T), other, activation=name, epsilon=0.5)
    if ml_dtypes.bfloat16 == T:
        yield Node(GatedAdd, x, other, normal(2, 3, 5, type=T), normal(5, 1, type=T), **NO_KERNEL)
    else:
        yield Node(GatedAdd, x, other, normal(2, 3, 1, type=T))


FAMILIES = dict.fromkeys([linear, delta_nets, causal_convolutions], FLOATS) | {
    gates: (*FLOATS, ml_dtypes.bfloat16)
}
