"""Ops that run a subgraph."""

import math
from collections.abc import Sequence

import numpy as np
import onnx
from case_data import Tensor, Value

from .interpreter import Subgraph
from .registry import op, unimplemented


def stack_of_none(element: onnx.ValueInfoProto) -> Tensor:
    """With no iteration to show an element, only the body's declaration gives its shape."""
    declared = element.type.tensor_type
    if not declared.HasField("shape") or not all(
        dim.HasField("dim_value") for dim in declared.shape.dim
    ):
        raise unimplemented(f"An empty scan output of {element.name}, whose shape is not declared,")
    shape = [0, *(dim.dim_value for dim in declared.shape.dim)]
    return np.empty(shape, onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type))


def scan_outputs(rows: list[list[Tensor]], elements: Sequence[onnx.ValueInfoProto]) -> list[Tensor]:
    """Stacks what each iteration gave, on a new first axis."""
    if not rows:
        return [stack_of_none(element) for element in elements]
    return [np.stack(column) for column in zip(*rows, strict=True)]


@op("Loop", 1, 11, 13, 16, 19, 21, 23, 24, 25)
def loop(
    trips: Tensor | None = None, condition: Tensor | None = None, *initial: Value, body: Subgraph
) -> tuple[Value, ...]:
    if body.graph.input[0].type.tensor_type.shape.dim:
        # The spec describes only a scalar.
        raise unimplemented("Loop with an iteration number that is not a scalar")
    limit = math.inf if trips is None else trips.item()
    going = np.array(True) if condition is None else condition
    state, count = list(initial), len(initial)
    rows: list[list[Tensor]] = []
    # Without a condition input, the spec ignores the condition that the body yields.
    while len(rows) < limit and (condition is None or going.item()):
        going, *results = body(np.array(len(rows), np.int64), going, *state)
        state = results[:count]
        rows.append(results[count:])
    return (*state, *scan_outputs(rows, body.graph.output[1 + count :]))


def or_zeros(flags: list[int] | None, tensors: Sequence[Tensor]) -> list[int]:
    return flags or [0] * len(tensors)


def in_directions(tensors: list[Tensor], directions: list[int] | None) -> list[Tensor]:
    pairs = zip(tensors, or_zeros(directions, tensors), strict=True)
    return [x[::-1] if reverse else x for x, reverse in pairs]


@op("Scan", 9, 11, 16, 19, 21, 23, 24, 25)
def scan(
    *inputs: Tensor,
    body: Subgraph,
    num_scan_inputs: int,
    scan_input_axes: list[int] | None = None,
    scan_input_directions: list[int] | None = None,
    scan_output_axes: list[int] | None = None,
    scan_output_directions: list[int] | None = None,
) -> tuple[Tensor, ...]:
    count = len(inputs) - num_scan_inputs
    state, scanned = list(inputs[:count]), list(inputs[count:])
    axes = or_zeros(scan_input_axes, scanned)
    scanned = [np.moveaxis(x, axis, 0) for x, axis in zip(scanned, axes, strict=True)]
    rows = []
    for elements in zip(*in_directions(scanned, scan_input_directions), strict=True):
        results = body(*state, *map(np.asarray, elements))
        state = results[:count]
        rows.append(results[count:])
    stacks = in_directions(scan_outputs(rows, body.graph.output[count:]), scan_output_directions)
    axes = or_zeros(scan_output_axes, stacks)
    return (*state, *(np.moveaxis(y, 0, axis) for y, axis in zip(stacks, axes, strict=True)))


@op("Scan", 8)
def batched_scan(
    sequence_lens: Tensor | None,
    *inputs: Tensor,
    body: Subgraph,
    num_scan_inputs: int,
    directions: list[int] | None = None,
) -> tuple[Tensor, ...]:
    if sequence_lens is not None:
        # The spec leaves the padding of a short sequence undefined.
        raise unimplemented("Scan with sequence_lens")
    if len(inputs[-1]) == 0:
        raise unimplemented("Scan of an empty batch")
    samples = (map(np.asarray, sample) for sample in zip(*inputs, strict=True))
    results = (
        scan(*sample, body=body, num_scan_inputs=num_scan_inputs, scan_input_directions=directions)
        for sample in samples
    )
    return tuple(np.stack(column) for column in zip(*results, strict=True))
