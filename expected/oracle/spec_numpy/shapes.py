"""Ops that make, select or move elements without changing them."""

import builtins
import math

import numpy as np
from case_data import Tensor, Value, type_name

from .registry import from_front, op, unimplemented


@op("Identity", 1, 13, 14, 16, 19, 21, 23, 24, 25)
def identity(x: Value) -> Value:
    return x


@op("Constant", 1, 9, 11, 12, 13, 19, 21, 23, 24, 25)
def constant(
    *,
    value: Tensor | None = None,
    value_float: float | None = None,
    value_floats: list[float] | None = None,
    value_int: int | None = None,
    value_ints: list[int] | None = None,
) -> Tensor:
    floats = [np.array(x, np.float32) for x in (value_float, value_floats) if x is not None]
    ints = [np.array(x, np.int64) for x in (value_int, value_ints) if x is not None]
    given: list[Tensor] = [*floats, *ints, *([] if value is None else [value])]
    if len(given) != 1:
        raise ValueError(f"Constant takes exactly one value, not {len(given)}")
    return given[0]


@op("Shape", 1, 13, 15, 19, 21, 23, 24, 25)
def shape(x: Tensor, *, start: int = 0, end: int | None = None) -> Tensor:
    # A Python slice counts from the back and then clamps, as the spec does.
    return np.array(x.shape[start:end], np.int64)


@op("Flatten", 1, 9, 11, 13, 21, 23, 24, 25)
def flatten(x: Tensor, *, axis: int) -> Tensor:
    split = axis if axis == x.ndim else from_front(axis, x.ndim)
    return x.reshape(math.prod(x.shape[:split]), math.prod(x.shape[split:]))


@op("Unsqueeze", 1, 11)
def unsqueeze(x: Tensor, *, axes: list[int]) -> Tensor:
    rank = x.ndim + len(axes)
    inserted = {from_front(axis, rank) for axis in axes}
    if len(inserted) != len(axes):
        raise ValueError(f"Unsqueeze has a repeated axis in {axes}")
    sizes = iter(x.shape)
    return x.reshape([1 if axis in inserted else next(sizes) for axis in range(rank)])


@op("Unsqueeze", 13, 21, 23, 24, 25)
def unsqueeze_by_input(x: Tensor, axes: Tensor) -> Tensor:
    return unsqueeze(x, axes=axes.ravel().tolist())


@op("Gather", 1, 11, 13)
def gather(data: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    axis = from_front(axis, data.ndim)
    y = np.empty(data.shape[:axis] + indices.shape + data.shape[axis + 1 :], data.dtype)
    for before in np.ndindex(data.shape[:axis]):
        for i in np.ndindex(indices.shape):
            y[before + i] = data[(*before, indices[i])]
    return y


def pad_source(i: int, size: int, mode: str) -> int:
    """The index that is read for `i`, which may lie outside the axis."""
    match mode:
        case "edge":
            return min(max(i, 0), size - 1)
        case "wrap":
            return i % size
        case "reflect":
            period = max(2 * (size - 1), 1)
            return min(i % period, -i % period)
    raise unimplemented(f"Pad with mode {mode}")


def pad_axis(x: Tensor, axis: int, begin: int, end: int, mode: str, fill: Tensor) -> Tensor:
    size = x.shape[axis]
    positions = range(-begin, size + end)
    if mode == "constant":
        filler = np.full((*x.shape[:axis], 1, *x.shape[axis + 1 :]), fill, x.dtype)
        x = np.concatenate([x, filler], axis)
        sources = [i if 0 <= i < size else size for i in positions]
    elif min(begin, end) < 0 < max(begin, end):
        # The spec does not say whether the removed elements can be copied.
        raise unimplemented(f"Pad with mode {mode} that both adds and removes on one axis")
    else:
        sources = [pad_source(i, size, mode) for i in positions]
    return gather(x, np.array(sources, np.int64), axis=axis)


@op("Pad", 11, 13, 18, 19, 21, 23, 24, 25)
def pad(
    x: Tensor, pads: Tensor, value: Tensor | None = None, axes: Tensor | None = None, *, mode: str
) -> Tensor:
    if value is None:
        value = np.array("" if type_name(x) == "string" else 0, x.dtype)
    padded = range(x.ndim) if axes is None else axes.tolist()
    for axis, begin, end in zip(padded, *pads.reshape(2, -1).tolist(), strict=True):
        x = pad_axis(x, from_front(axis, x.ndim), begin, end, mode, value)
    return x


@op("Unique", 11, 28)
def unique(x: Tensor, *, sorted: int, axis: int | None = None) -> tuple[Tensor, ...]:
    if np.any(x != x):
        # The spec says neither whether two NaNs are the same nor where they sort.
        raise unimplemented("Unique of NaN")
    if axis is None:
        x, axis = x.ravel(), 0
    items = [tuple(np.ravel(item).tolist()) for item in np.moveaxis(x, axis, 0)]
    in_order = list(dict.fromkeys(items))
    distinct = builtins.sorted(in_order) if sorted else in_order
    indices = np.array([items.index(item) for item in distinct], np.int64)
    inverse = np.array([distinct.index(item) for item in items], np.int64)
    counts = np.array([items.count(item) for item in distinct], np.int64)
    return gather(x, indices, axis=axis), indices, inverse, counts
