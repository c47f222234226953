"""Ops that rescale elements by a statistic of their neighbours."""

import math
from collections.abc import Callable

import numpy as np
import onnx
from case_data import Tensor

from .registry import formula, from_front, op, unimplemented
from .shapes import flatten


def log_softmax(x: Tensor, axis: int) -> Tensor:
    # Subtracting the maximum keeps exp() finite.
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis, keepdims=True)))


def softmax(x: Tensor, axis: int) -> Tensor:
    return np.asarray(np.exp(log_softmax(x, axis)))


def hardmax(x: Tensor, axis: int) -> Tensor:
    y = np.zeros_like(x)
    np.put_along_axis(y, x.argmax(axis, keepdims=True), 1, axis)
    return y


def register_softmax_like(name: str, function: Callable[[Tensor, int], Tensor]) -> None:
    @formula(name, 1, 11)
    def over_rows_of_a_matrix(x: Tensor, *, axis: int) -> Tensor:
        return function(flatten(x, axis=axis), 1).reshape(x.shape)

    @formula(name, 13)
    def along_one_axis(x: Tensor, *, axis: int) -> Tensor:
        return function(x, axis)


register_softmax_like("Softmax", softmax)
register_softmax_like("LogSoftmax", log_softmax)
register_softmax_like("Hardmax", hardmax)


def lp_norm(x: Tensor, p: int, axes: tuple[int, ...]) -> Tensor:
    return np.asarray((np.abs(x) ** p).sum(axes, keepdims=True) ** (1 / p))


@formula("LpNormalization", 1, 22)
def lp_normalization(x: Tensor, *, axis: int, p: int) -> Tensor:
    norm = lp_norm(x, p, (axis,))
    return np.where(norm == 0, 0, x / norm)


@formula("LRN", 1, 13)
def lrn(x: Tensor, *, alpha: float, beta: float, bias: float, size: int) -> Tensor:
    y = np.empty_like(x)
    for c in range(x.shape[1]):
        first = max(0, c - math.floor((size - 1) / 2))
        last = min(x.shape[1] - 1, c + math.ceil((size - 1) / 2))
        square_sum = (x[:, first : last + 1] ** 2).sum(1)
        y[:, c] = x[:, c] / (bias + alpha / size * square_sum) ** beta
    return y


def per_channel(values: Tensor, x: Tensor) -> Tensor:
    return values.reshape([-1] + [1] * (x.ndim - 2))


@formula("BatchNormalization", 9, 14, 15)
def batch_normalization(x: Tensor, *parameters: Tensor, epsilon: float) -> Tensor:
    """Test mode only. Training takes more outputs, which the interpreter then refuses."""
    scale, b, mean, var = (per_channel(values, x) for values in parameters)
    return np.asarray((x - mean) / np.sqrt(var + epsilon) * scale + b)


@op("LayerNormalization", 17)
def layer_normalization(
    x: Tensor, scale: Tensor, b: Tensor | None = None, *, axis: int, epsilon: float, stash_type: int
) -> tuple[Tensor, ...]:
    if stash_type != onnx.TensorProto.FLOAT:
        raise unimplemented(f"LayerNormalization with stash_type {stash_type}")
    axes = tuple(range(from_front(axis, x.ndim), x.ndim))
    stashed = x.astype(np.float32).astype(np.float64)
    mean = stashed.mean(axes, keepdims=True)
    d = stashed - mean
    inv_std_dev = 1 / np.sqrt((d * d).mean(axes, keepdims=True) + epsilon)
    # The first stage ends in the stash type, and the second works in the type of X.
    scaled = (d * inv_std_dev).astype(np.float32).astype(x.dtype) * scale
    y = scaled if b is None else scaled + b
    return y, mean.astype(np.float32), inv_std_dev.astype(np.float32)
