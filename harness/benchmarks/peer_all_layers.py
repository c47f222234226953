"""Polygraphy compares every layer of two runners: `peer_all_layers.py MODEL [NAME=SIZE]...`."""

import sys

import numpy as np
import onnx
import onnxruntime as ort
from polygraphy import constants
from polygraphy.backend.onnx import modify_outputs
from polygraphy.backend.onnxrt import OnnxrtRunner
from polygraphy.comparator import Comparator
from polygraphy.logger import G_LOGGER


def main(path: str, *dims: str) -> None:
    G_LOGGER.module_severity = G_LOGGER.CRITICAL
    sizes = {name: int(size) for name, size in (dim.split("=") for dim in dims)}
    model = modify_outputs(onnx.load(path), outputs=constants.MARK_ALL)
    feeds = {}
    for port in model.graph.input:
        kind = port.type.tensor_type
        shape = [dim.dim_value or sizes.get(dim.dim_param, 1) for dim in kind.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
        values = np.random.default_rng(0).random(shape)
        feeds[port.name] = np.asarray(values if dtype.kind == "f" else np.ceil(values), dtype)
    content = model.SerializeToString()
    runners = []
    for level in ("ORT_DISABLE_ALL", "ORT_ENABLE_ALL"):
        options = ort.SessionOptions()
        options.graph_optimization_level = getattr(ort.GraphOptimizationLevel, level)
        runners.append(OnnxrtRunner(ort.InferenceSession(content, options), name=level))
    Comparator.compare_accuracy(Comparator.run(runners, data_loader=[feeds]))


if __name__ == "__main__":
    main(*sys.argv[1:])
