"""Polygraphy's `debug reduce` on a planted fault.

As a program, `peer_reducer.py NODE FAULT` is its check: it fails if the fault shows in the model
that Polygraphy has just cut.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import planted_fault

CUT = "polygraphy_debug.onnx"


def reduce(model: Path, shapes: list[str], node: str, fault: str) -> tuple[float, int]:
    """The seconds that it takes, and the nodes that it leaves. They must include the fault."""
    polygraphy = Path(sys.executable).with_name("polygraphy")
    command = [str(polygraphy), "debug", "reduce", str(model), "--output", "reduced.onnx"]
    command += ["--model-input-shapes", *shapes] if shapes else []
    command += ["--check", sys.executable, __file__, node, fault]
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        seconds = time.perf_counter() - start
        nodes = onnx.load(Path(folder) / "reduced.onnx").graph.node
    if not any(node in left.output for left in nodes):
        sys.exit(f"Polygraphy's reduced model lacks {node}")
    return seconds, len(nodes)


def shows(node: str, fault: str) -> bool:
    model = onnx.load(CUT)
    sound = planted_fault.Prepared(model)
    random = np.random.default_rng(0)
    inputs = []
    for port in model.graph.input:
        kind = port.type.tensor_type
        values = random.random([dim.dim_value or 1 for dim in kind.shape.dim])
        dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
        inputs.append(np.asarray(values if dtype.kind == "f" else np.ceil(values), dtype))
    try:
        wanted = sound.run(inputs)
    except Exception:
        return False  # The cut made an input of a shape, and no value that is drawn fits it.
    got = planted_fault.prepare(model, "CPU", node, fault).run(inputs)
    return not all(np.allclose(a, b, equal_nan=True) for a, b in zip(got, wanted, strict=True))


if __name__ == "__main__":
    sys.exit(shows(*sys.argv[1:]))
