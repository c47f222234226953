"""Pools over sliding windows and over whole channels."""

import math

import numpy as np
from case_data import Tensor

from .normalization import lp_norm
from .registry import formula, unimplemented
from .windows import read_slides, taps


@formula("GlobalMaxPool", 1, 22)
def global_max_pool(x: Tensor) -> Tensor:
    return np.asarray(x.max(tuple(range(2, x.ndim)), keepdims=True))


@formula("GlobalLpPool", 2, 22)
def global_lp_pool(x: Tensor, *, p: int) -> Tensor:
    return lp_norm(x, p, tuple(range(2, x.ndim)))


def flat_indices(x: Tensor, storage_order: int) -> Tensor:
    """The index of each element in the whole input."""
    if storage_order and math.prod(x.shape[:2]) > 1:
        # The spec does not say whether column major also reverses the batch and channel axes.
        raise unimplemented("MaxPool with storage_order 1 on more than one channel")
    return np.arange(x.size, dtype=np.int64).reshape(x.shape, order="F" if storage_order else "C")


@formula("MaxPool", 1, 8, 10, 11, 12, 22)
def max_pool(
    x: Tensor,
    *,
    auto_pad: str,
    kernel_shape: list[int],
    ceil_mode: int = 0,
    dilations: list[int] | None = None,
    pads: list[int] | None = None,
    storage_order: int = 0,
    strides: list[int] | None = None,
) -> tuple[Tensor, Tensor]:
    slides = read_slides(kernel_shape, strides, dilations, pads, auto_pad)
    slides = [s.auto_padded(size, auto_pad) for s, size in zip(slides, x.shape[2:], strict=True)]
    # With auto_pad, the spec's sizes for the two values of ceil_mode come to the same number.
    round_up = bool(ceil_mode) and auto_pad == "NOTSET"
    sizes = [slide.count(size, round_up) for slide, size in zip(slides, x.shape[2:], strict=True)]
    numbering = flat_indices(x, storage_order)
    y = np.empty((*x.shape[:2], *sizes), x.dtype)
    indices = np.empty(y.shape, np.int64)
    for window in np.ndindex(*sizes):
        inside = [i for _, i in taps(slides, window, x.shape[2:])]
        if not inside:
            raise unimplemented("MaxPool over a window that holds only padding")
        for channel in np.ndindex(x.shape[:2]):
            best = channel + inside[np.argmax([x[channel + i] for i in inside])]
            y[channel + window], indices[channel + window] = x[best], numbering[best]
    return y, indices
