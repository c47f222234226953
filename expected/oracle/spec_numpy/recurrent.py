"""RNN, GRU and LSTM, with their default activations."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from case_data import Tensor

from .registry import formula, unimplemented

# H, and for an LSTM also C.
State: TypeAlias = Sequence[Tensor]
# Takes the index of the direction, Xt and the state at t - 1.
Cell: TypeAlias = Callable[[int, Tensor, State], State]

RUNS_BACKWARD = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


def sigmoid(x: Tensor) -> Tensor:
    return np.asarray(1 / (1 + np.exp(-x)))


def split_biases(b: Tensor | None, r: Tensor) -> list[Tensor]:
    """Wb and Rb."""
    return np.split(np.zeros((r.shape[0], 2 * r.shape[1])) if b is None else b, 2, axis=1)


def hidden_size_of(r: Tensor, declared: int | None) -> int:
    if declared not in (None, r.shape[2]):
        raise ValueError(f"hidden_size {declared} does not match R of shape {r.shape}")
    return int(r.shape[2])


def unroll(
    cell: Cell,
    x: Tensor,
    sequence_lens: Tensor | None,
    initial: list[Tensor | None],
    hidden: int,
    direction: str,
    layout: int,
) -> tuple[Tensor, ...]:
    """Y, and then each part of the final state."""
    if layout:
        initial = [part if part is None else part.swapaxes(0, 1) for part in initial]
        y, *final = unroll(cell, x.swapaxes(0, 1), sequence_lens, initial, hidden, direction, 0)
        return np.moveaxis(y, 2, 0), *(part.swapaxes(0, 1) for part in final)
    if sequence_lens is not None and np.any(sequence_lens != len(x)):
        # The spec does not say what Y holds past the end of a sequence.
        raise unimplemented("A sequence_lens shorter than the input")
    shape = (len(RUNS_BACKWARD[direction]), x.shape[1], hidden)
    final = [np.zeros(shape) if part is None else part.copy() for part in initial]
    y = np.empty((len(x), *shape))
    for d, backward in enumerate(RUNS_BACKWARD[direction]):
        state: State = [part[d] for part in final]
        for t in reversed(range(len(x))) if backward else range(len(x)):
            state = cell(d, x[t], state)
            y[t, d] = state[0]
        for part, value in zip(final, state, strict=True):
            part[d] = value
    return y, *final


@formula("RNN", 7, 14, 22)
def rnn(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None = None,
    sequence_lens: Tensor | None = None,
    initial_h: Tensor | None = None,
    *,
    direction: str,
    hidden_size: int | None = None,
    layout: int = 0,
) -> tuple[Tensor, ...]:
    wb, rb = split_biases(b, r)

    def cell(d: int, xt: Tensor, state: State) -> State:
        return [np.tanh(xt @ w[d].T + state[0] @ r[d].T + wb[d] + rb[d])]

    hidden = hidden_size_of(r, hidden_size)
    return unroll(cell, x, sequence_lens, [initial_h], hidden, direction, layout)


@formula("GRU", 7, 14, 22)
def gru(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None = None,
    sequence_lens: Tensor | None = None,
    initial_h: Tensor | None = None,
    *,
    direction: str,
    linear_before_reset: int,
    hidden_size: int | None = None,
    layout: int = 0,
) -> tuple[Tensor, ...]:
    wb, rb = split_biases(b, r)

    def cell(d: int, xt: Tensor, state: State) -> State:
        (h,) = state
        xz, xr, xh = np.split(xt @ w[d].T + wb[d], 3, axis=1)
        (rz, rr, rh), (rbz, rbr, rbh) = np.split(r[d], 3), np.split(rb[d], 3)
        zt = sigmoid(xz + h @ rz.T + rbz)
        rt = sigmoid(xr + h @ rr.T + rbr)
        reset = rt * (h @ rh.T + rbh) if linear_before_reset else (rt * h) @ rh.T + rbh
        return [(1 - zt) * np.tanh(xh + reset) + zt * h]

    hidden = hidden_size_of(r, hidden_size)
    return unroll(cell, x, sequence_lens, [initial_h], hidden, direction, layout)


@formula("LSTM", 7, 14, 22)
def lstm(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None = None,
    sequence_lens: Tensor | None = None,
    initial_h: Tensor | None = None,
    initial_c: Tensor | None = None,
    p: Tensor | None = None,
    *,
    direction: str,
    hidden_size: int | None = None,
    layout: int = 0,
) -> tuple[Tensor, ...]:
    wb, rb = split_biases(b, r)
    hidden = hidden_size_of(r, hidden_size)
    peepholes = np.zeros((len(r), 3 * hidden)) if p is None else p

    def cell(d: int, xt: Tensor, state: State) -> State:
        h, c = state
        i, o, f, candidate = np.split(xt @ w[d].T + h @ r[d].T + wb[d] + rb[d], 4, axis=1)
        pi, po, pf = np.split(peepholes[d], 3)
        ct = sigmoid(f + pf * c) * c + sigmoid(i + pi * c) * np.tanh(candidate)
        return [sigmoid(o + po * ct) * np.tanh(ct), ct]

    return unroll(cell, x, sequence_lens, [initial_h, initial_c], hidden, direction, layout)
