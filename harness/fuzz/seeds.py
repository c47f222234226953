"""Writes the first inputs of a fuzz target: seeds.py TARGET BUILD FOLDER."""

import io
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

# In the order of kReaders in harness/fuzz/readers.cpp.
READERS = ["npy", "npz", "case", "pb", "config", "data", "expected", "report", "text"]
LARGEST_SEED = 8192


def saved(save: Any, *arrays: Any, **named: Any) -> bytes:
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def numpy_files() -> Iterator[tuple[str, bytes]]:
    for code in ("<f4", ">f8", "<f2", ">i2", "<u8", "?", "S2", ">U2"):
        x = np.arange(6).reshape(2, 3).astype(code)
        yield "npy", saved(np.save, x)
        yield "npy", saved(np.save, x.T)
        yield "npz", saved(np.savez, x=x, y=x)
        yield "npz", saved(np.savez_compressed, inputs=[x], outputs=[x])


def case_data(bundle: Path) -> Iterator[tuple[str, bytes]]:
    """The bundled cases' values, renamed for the target's one model."""
    for path in sorted(bundle.glob("expected/models/*.json")):
        case = json.loads(path.read_text(encoding="utf-8"))
        value = next(iter(case["data_sets"][0]["outputs"].values()))
        case["data_sets"] = [{"inputs": {"x": value}, "outputs": {"y": value}}]
        yield "case", json.dumps(case | {"origin": {}}).encode()


def reports(build: Path) -> Iterator[tuple[str, bytes]]:
    for case in ("models/add_int", "onnx/node/test_cast_DOUBLE_to_FLOAT", "models/relu"):
        with tempfile.TemporaryDirectory() as out:
            options = ["--strict-dtypes", "--grad", "--out", out]
            command = [str(build / "bin" / "onnx-parity"), "run", case, *options]
            subprocess.run(command, capture_output=True, check=False)
            report = json.loads(Path(out, "report.json").read_text(encoding="utf-8"))
        yield "report", json.dumps(report | {"onnx_ops": ["Add", "Relu"]}).encode()


def reader_files(build: Path, bundle: Path) -> Iterator[tuple[str, bytes]]:
    yield from numpy_files()
    yield from case_data(bundle)
    yield from reports(build)
    yield "config", b"per_sample_tolerance:1e-3\nrelative_per_sample_tolerance: 0.01 # Noisy\n"
    yield "data", b'{"rtol": 0.01, "atol": 1e-5, "float64_rtol": 1e-9}'
    external = numpy_helper.from_array(np.zeros(2, np.float32))
    onnx.external_data_helper.set_external_data(external, "weights", offset=4, length=8)
    yield "pb", external.SerializeToString()
    yield "pb", helper.make_tensor("x", onnx.TensorProto.INT4, [3], [1, -2, 3]).SerializeToString()
    for reader, pattern in (
        ("pb", "onnx/node/test_cast_*/*/output_0.pb"),
        ("pb", "onnx/node/test_identity*/*/input_0.pb"),
        ("pb", "onnx/node/test_string*/*/input_0.pb"),
        ("expected", "expected/*.json"),
        ("text", "models/[f-l]*/model.onnxtxt"),
    ):
        for path in sorted(bundle.glob(pattern)):
            yield reader, path.read_bytes()


def with_inputs_as_weights(case: Path) -> onnx.ModelProto:
    """Drawn inputs would seldom be valid as shapes, axes or indices."""
    model = onnx.load(case / "model.onnx")
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [port for port in model.graph.input if port.name not in weights]
    del model.graph.input[:]
    for position, port in enumerate(inputs):
        if not port.type.HasField("tensor_type"):
            model.graph.input.append(port)
            continue
        tensor = onnx.load_tensor(case / "test_data_set_0" / f"input_{position}.pb")
        tensor.name = port.name
        model.graph.initializer.append(tensor)
    return model


def models(bundle: Path) -> Iterator[bytes]:
    for data in sorted(bundle.glob("onnx/*/*/test_data_set_0")):
        if "_expanded" not in data.parent.name:
            yield with_inputs_as_weights(data.parent).SerializeToString()
    for path in sorted(bundle.glob("models/*/model.onnxtxt")):
        yield onnx.parser.parse_model(path.read_text(encoding="utf-8")).SerializeToString()


def seeds(target: str, build: Path) -> Iterator[bytes]:
    bundle = build / "share" / "onnx-parity"
    if target == "model":
        return models(bundle)
    return (bytes([READERS.index(name)]) + data for name, data in reader_files(build, bundle))


if __name__ == "__main__":
    for number, seed in enumerate(seeds(sys.argv[1], Path(sys.argv[2]))):
        if len(seed) <= LARGEST_SEED:
            Path(sys.argv[3], f"seed-{number}").write_bytes(seed)
