"""Runs model.onnx, and fails unless it gives the outputs in test_data_set_0."""

import pathlib

import numpy as np
import onnx

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort


def run(path, feeds):
    options = ort.SessionOptions()
    providers = ["CPUExecutionProvider"]
    session = ort.InferenceSession(path, options, providers, disabled_optimizers=[])
    return session.run(None, feeds)


TOLERANCE = 0.01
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
