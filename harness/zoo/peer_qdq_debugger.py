"""Asks ONNX Runtime's quantisation debugger: peer_qdq_debugger.py FLOAT QDQ INPUTS.npz.

It prints the SQNR of each weight, and then of each activation, against the float model's.
"""

import os
import sys
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
from onnxruntime.quantization import qdq_loss_debug as debug


def activations(model: str, inputs: str) -> Any:
    debug.modify_model_output_intermediate_tensors(model, "augmented.onnx")
    return debug.collect_activations("augmented.onnx", [dict(np.load(inputs))])


original, quantized, inputs = sys.argv[1:]
weights = debug.compute_weight_error(debug.create_weight_matching(original, quantized))
pairs = debug.create_activation_matching(*(activations(m, inputs) for m in (quantized, original)))
errors = debug.compute_activation_error(pairs)
for name, sqnr in (weights | {name: e["xmodel_err"] for name, e in errors.items()}).items():
    print(name, sqnr)
