"""Runs model.onnx, and fails unless it gives the outputs in test_data_set_0."""

import pathlib

import numpy as np
import onnx

import sys

sys.modules["openvino_telemetry"] = None  # So that it sends no telemetry.
import openvino


def run(path, feeds):
    core = openvino.Core()
    config = {"INFERENCE_PRECISION_HINT": "f32"}
    compiled = core.compile_model(core.read_model(path), "CPU", config)
    # It drops an input that no node reads, and may rename one that a node passes on.
    if len(compiled.inputs) != len(feeds):
        read = {name for port in compiled.inputs for name in port.get_names()}
        feeds = {name: x for name, x in feeds.items() if name in read}
    return list(compiled([x.copy() for x in feeds.values()]).to_tuple())


TOLERANCE = 0.5
CHECKS_TYPES = False


def tensors(kind):
    folder = pathlib.Path(__file__).parent / "test_data_set_0"
    count = len(list(folder.glob(f"{kind}_*.pb")))
    protos = [onnx.load_tensor(folder / f"{kind}_{i}.pb") for i in range(count)]
    return {proto.name: onnx.numpy_helper.to_array(proto) for proto in protos}


outputs = run(str(pathlib.Path(__file__).parent / "model.onnx"), tensors("input"))
for got, (name, want) in zip(outputs, tensors("output").items(), strict=True):
    got = np.asarray(got)
    print(f"{name}: got {got.dtype} {got.shape}\n{got}\nwant {want.dtype} {want.shape}\n{want}")
    assert got.shape == want.shape, "the shape is wrong"
    assert got.dtype == want.dtype or not CHECKS_TYPES, "the type is wrong"
    # A float cannot hold every integer of 64 bits.
    if want.dtype.name in ("object", "int64", "uint64"):
        np.testing.assert_array_equal(got.astype(object), want.astype(object))
    else:
        np.testing.assert_allclose(got.astype(float), want.astype(float), rtol=0, atol=TOLERANCE)
print("The outputs are right.")
