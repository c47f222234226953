"""Arithmetic, activations and casts."""

import numpy as np
import onnx
from case_data import Tensor

from .registry import formula, op, unimplemented


def align_for_opset6(a: Tensor, b: Tensor, broadcast: int, axis: int | None) -> Tensor:
    """B matches a run of A's axes, which starts at `axis` or else is a suffix."""
    if broadcast and b.size == 1 and b.ndim <= a.ndim:
        return b
    start = a.ndim - b.ndim if axis is None else axis
    if b.shape != (a.shape[start : start + b.ndim] if broadcast else a.shape):
        raise ValueError(f"opset 6 cannot broadcast {b.shape} to {a.shape}")
    return b.reshape(b.shape + (1,) * (a.ndim - start - b.ndim))


def register_arithmetic(name: str, operation: np.ufunc) -> None:
    @formula(name, 6)
    def limited(a: Tensor, b: Tensor, *, broadcast: int, axis: int | None = None) -> Tensor:
        return np.asarray(operation(a, align_for_opset6(a, b, broadcast, axis)))

    @formula(name, 7, 13, 14)
    def multidirectional(a: Tensor, b: Tensor) -> Tensor:
        return np.asarray(operation(a, b))


register_arithmetic("Add", np.add)
register_arithmetic("Sub", np.subtract)
register_arithmetic("Mul", np.multiply)


@formula("Tanh", 6, 13)
def tanh(x: Tensor) -> Tensor:
    return np.asarray(np.tanh(x))


@formula("Softplus", 1, 22)
def softplus(x: Tensor) -> Tensor:
    # ln(exp(x) + exp(0)), in a form that does not overflow.
    return np.asarray(np.logaddexp(x, 0))


@formula("Elu", 6, 22)
def elu(x: Tensor, *, alpha: float) -> Tensor:
    return np.where(x < 0, alpha * np.expm1(x), x)


@formula("LeakyRelu", 6, 16)
def leaky_relu(x: Tensor, *, alpha: float) -> Tensor:
    return np.where(x < 0, alpha * x, x)


@op("Cast", 6, 9, 13, 19, 21, 23, 24, 25, 28)
def cast(x: Tensor, *, to: int) -> Tensor:
    target = onnx.helper.tensor_dtype_to_np_dtype(to)
    # NumPy follows the spec's rules only among its own numeric types.
    if not all(issubclass(dtype.type, np.number | np.bool_) for dtype in (x.dtype, target)):
        raise unimplemented(f"Cast from {x.dtype} to {target}")
    return x.astype(target)
