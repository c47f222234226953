"""unrestrict.py CASES: gives generated cases float inputs of any size and with full mantissas.

`generate` draws short numbers, whose sums are exact in any order. These make every rounding count,
and so test computed bounds. The new outputs come from ONNX Runtime with no optimisation. A case
that it then cannot run, or whose shapes change, keeps its data.
"""

import os
import sys
import zlib
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

Array = np.ndarray[Any, Any]
FLOATS = (np.float16, np.float32, np.float64)
FLOAT_TYPES = (onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
# These read floats as sizes or positions, or turn them into integers that must hold them.
KEEP_SCALE = {"Range", "Resize", "Upsample", "RoiAlign", "MaxRoiPool", "Cast", "CastLike"}


def redrawn(x: Array, keeps_scale: bool, random: np.random.Generator) -> Array:
    """Signs stay, so that a variance is still positive."""
    if x.dtype.type not in FLOATS:
        return x
    decades = 0 if keeps_scale else random.choice([0, 0, 1, 2 if x.dtype == np.float16 else 6])
    scale = 10 ** random.uniform(-decades, decades)
    spread = (
        10 ** random.uniform(-decades / 2, decades / 2, x.shape) if random.random() < 0.3 else 1
    )
    with np.errstate(over="ignore"):
        return np.asarray(x * random.uniform(0.9, 1.1, x.shape) * scale * spread, x.dtype)


def unrestrict(case: Path) -> bool:
    model = onnx.load(case / "model.onnx")
    ports = [*model.graph.input, *model.graph.output]
    if not all(port.type.HasField("tensor_type") for port in ports):
        return False
    data = case / "test_data_set_0"

    def read(role: str, count: int) -> list[onnx.TensorProto]:
        return [onnx.load_tensor(data / f"{role}_{i}.pb") for i in range(count)]

    # Floats that are indices, or exponents of integers, must stay whole.
    makes_floats = model.graph.output[0].type.tensor_type.elem_type in FLOAT_TYPES
    ops = {node.op_type for node in model.graph.node}
    if "OneHot" in ops or ("Pow" in ops and not makes_floats):
        return False
    random = np.random.default_rng(zlib.crc32(case.name.encode()))
    keeps_scale = bool(ops & KEEP_SCALE)
    inputs = {
        tensor.name: redrawn(numpy_helper.to_array(tensor), keeps_scale, random)
        for tensor in read("input", len(list(data.glob("input_*.pb"))))
    }
    if not any(x.dtype.type in FLOATS for x in inputs.values()):
        return False
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        outputs = onnxruntime.InferenceSession(case / "model.onnx", options).run(None, inputs)
    except Exception:
        return False
    old = read("output", len(outputs))
    new = [numpy_helper.from_array(y, tensor.name) for y, tensor in zip(outputs, old, strict=True)]
    if [(y.dims, y.data_type) for y in new] != [(y.dims, y.data_type) for y in old]:
        return False
    for i, (name, x) in enumerate(inputs.items()):
        onnx.save_tensor(numpy_helper.from_array(x, name), data / f"input_{i}.pb")
    for i, y in enumerate(new):
        onnx.save_tensor(y, data / f"output_{i}.pb")
    return True


if __name__ == "__main__":
    cases = sorted(path.parent for path in Path(sys.argv[1]).glob("*/model.onnx"))
    print(sum(map(unrestrict, cases)), "of", len(cases), "cases have new floats")
