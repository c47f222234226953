"""What a model computes, according to software other than ours."""

import os
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

Tensors = dict[str, NDArray[Any]]

FLOAT16_MAX = float(np.finfo(np.float16).max)


def run(model: onnx.ModelProto, inputs: Tensors) -> Tensors:
    """The model's outputs on ONNX Runtime, with no optimisation."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    names = [port.name for port in model.graph.output]
    return dict(zip(names, session.run(names, inputs), strict=True))


def every_tensor(model: onnx.ModelProto, inputs: Tensors) -> Tensors:
    """The inputs, and each node's outputs on ONNX Runtime."""
    ports = model.graph.output
    known = [port.name for port in ports]
    inner = [name for node in model.graph.node for name in node.output if name not in ["", *known]]
    ports.extend(onnx.ValueInfoProto(name=name) for name in inner)
    try:
        return inputs | run(model, inputs)
    finally:
        del ports[len(known) :]


def every_tensor_in_float16(model: onnx.ModelProto, inputs: Tensors) -> Tensors:
    """ONNX's reference computes each node in float32, and its result is then stored in its type.

    ONNX Runtime's CPU provider keeps float32 between the nodes that it has no float16 kernel for,
    which hides overflows. The reference alone would also sum in float16, as no device does.
    """
    opsets = {opset.domain: opset.version for opset in model.opset_import}
    values = inputs | {t.name: numpy_helper.to_array(t) for t in model.graph.initializer}
    for node in model.graph.node:
        given = {name: values[name] for name in node.input if name}
        halves = {n: x.astype(np.float32) for n, x in given.items() if x.dtype == np.float16}
        # Given a node outside a graph, the reference would ignore the opsets.
        ports = [onnx.ValueInfoProto(name=name) for name in node.output]
        alone = ReferenceEvaluator(helper.make_graph([node], "node", [], ports), opsets=opsets)
        with np.errstate(all="ignore"):
            results = alone.run(None, given | halves)
            for name, result in zip(node.output, map(np.asarray, results), strict=True):
                is_half = halves and node.op_type != "Cast" and result.dtype.kind == "f"
                values[name] = result.astype(np.float16) if is_half else result
    return values


def outputs_among(tensors: Tensors, model: onnx.ModelProto) -> Tensors:
    return {port.name: tensors[port.name] for port in model.graph.output}


def sqnr(want: NDArray[Any], got: NDArray[Any]) -> float:
    """In decibels."""
    if not np.isfinite(got).all():
        return -np.inf
    signal = want.astype(np.float64).ravel()
    # np.linalg.norm would wake BLAS's threads, which takes longer than these sums do.
    power, noise = np.square(signal).sum(), np.square(signal - got.ravel()).sum()
    with np.errstate(divide="ignore"):
        return float(10 * np.log10(power / noise)) if noise else np.inf


def lowest_sqnr(want: Tensors, got: Tensors) -> float:
    return min(sqnr(want[name], got[name]) for name in want)
