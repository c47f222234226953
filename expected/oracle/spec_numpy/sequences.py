"""Sequences, which are lists here, and optionals, which are their element or None."""

import itertools

import numpy as np
import onnx
from case_data import Tensor, Value

from .registry import op
from .shapes import gather


@op("Optional", 15)
def optional(element: Value = None, *, type: onnx.TypeProto | None = None) -> Value:
    if element is None and type is None:
        raise ValueError("Optional needs an input or a type")
    return element


@op("SequenceConstruct", 11)
def sequence_construct(*tensors: Tensor) -> list[Tensor]:
    return list(tensors)


@op("SequenceInsert", 11)
def sequence_insert(items: list[Tensor], x: Tensor, position: Tensor | None = None) -> list[Tensor]:
    at = len(items) if position is None else position.item()
    if abs(at) > len(items):
        raise ValueError(f"SequenceInsert at {at} is outside a sequence of {len(items)}")
    return [*items[:at], x, *items[at:]]


@op("ConcatFromSequence", 11)
def concat_from_sequence(items: list[Tensor], *, axis: int, new_axis: int) -> Tensor:
    return np.stack(items, axis) if new_axis else np.concatenate(items, axis)


def chunk_bounds(split: Tensor, size: int) -> list[int]:
    if split.ndim == 0:
        return [*range(0, size, split.item()), size]
    if split.sum() != size:
        raise ValueError(f"SplitToSequence cannot split {size} into {split}")
    return [0, *itertools.accumulate(split.tolist())]


@op("SplitToSequence", 11, 24)
def split_to_sequence(
    x: Tensor, split: Tensor | None = None, *, axis: int, keepdims: int
) -> list[Tensor]:
    bounds = chunk_bounds(np.array(1) if split is None else split, x.shape[axis])
    chunks = [gather(x, np.arange(a, b), axis=axis) for a, b in itertools.pairwise(bounds)]
    # "If input 'split' is specified, this attribute is ignored."
    return chunks if keepdims or split is not None else [chunk.squeeze(axis) for chunk in chunks]
