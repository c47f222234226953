"""A bare model's inputs: the user's own files, and seeded values that must fit one another."""

import json
import struct

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import f32, model_from

TWO_OUTPUTS = """g (float[n] a, float[n] b) => (float[n] sum, float[n] gap) {
    sum = Add (a, b)
    gap = Sub (a, b)
}"""
ONE = {"a": f32(3, 5), "b": f32(1, 1), "sum": f32(4, 6), "gap": f32(2, 4)}
OTHER = {"a": f32(7), "b": f32(2), "sum": f32(9), "gap": f32(5)}

# It writes what it was fed to fed.jsonl.
RECORDER = """
import json
from reference_backend import Prepared

class Recorder(Prepared):
    def run(self, inputs):
        with open("fed.jsonl", "a") as file:
            print(json.dumps([x.tolist() for x in inputs]), file=file)
        return super().run(inputs)

def prepare(model, device):
    return Recorder(model)
"""


def save_safetensors(path, **tensors):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, array in tensors.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode() + b"  "
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


@pytest.fixture
def give(parity, tmp_path):
    """Runs the model with one file for each dict."""

    def run(*files, backend="cpu", suffix=".npz", more=()):
        onnx.save(model_from(TWO_OUTPUTS), tmp_path / "m.onnx")
        save = np.savez if suffix == ".npz" else save_safetensors
        for number, tensors in enumerate(files):
            save(tmp_path / f"{number}{suffix}", **tensors)
        words = [f"--input={number}{suffix}" for number in range(len(files))]
        return parity("run", "m.onnx", "--backend", backend, *words, *more)

    return run


def only(tensors, *names):
    return {name: tensors[name] for name in names}


@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
def test_given_outputs_judge_even_the_reference(give, suffix):
    result = give(ONE, OTHER, suffix=suffix).result
    assert (result["verdict"], result["computed"]) == ("pass", True)
    result = give(ONE, OTHER | {"gap": f32(5.001)}, suffix=suffix).result
    assert result["verdict"] == "mismatch"
    assert result["message"].startswith(f"1{suffix}: gap[0]: got 5, want 5.001")


def test_inputs_and_outputs_may_lie_in_files_of_their_own(give):
    files = [only(data, *names) for data in (ONE, OTHER) for names in ("ab", ("sum", "gap"))]
    assert give(*files).result["verdict"] == "pass"
    assert give(files[0], files[3]).result["verdict"] == "mismatch"


def test_tensors_may_be_numbered_or_given_one_by_one(give, tmp_path):
    np.save(tmp_path / "gap.npy", ONE["gap"])
    numbered = {"input_0": ONE["a"], "input_1": ONE["b"], "output_0": ONE["sum"]}
    assert give(numbered, more=["--input", "gap=gap.npy"]).result["verdict"] == "pass"


def test_the_reference_stands_in_for_outputs_that_are_not_given(give):
    some = only(ONE, "a", "b", "sum")
    assert give(some, backend="vulkan").result["verdict"] == "pass"
    assert give(some).result["verdict"] == "pass"
    for backend in ("cpu", "vulkan"):
        assert give(some | {"sum": f32(4, 7)}, backend=backend).result["verdict"] == "mismatch"


@pytest.mark.parametrize(
    ("tensors", "cause"),
    [
        (ONE | {"gapp": f32(0)}, "0.npz: gapp: no bare model has that name"),
        (only(ONE, "a", "sum"), 'expected outputs for 0.npz, and no tensor for input "b"'),
        (ONE | {"a": np.float64([3, 5])}, '"a" is float64, and the model takes float32'),
        (ONE | {"sum": np.float64([4, 6])}, 'output "sum" is float64'),
        (ONE | {"b": f32(1)}, "its dimension n is 1, and elsewhere 2"),
        ({}, "it holds no tensors"),
    ],
)
def test_a_file_that_does_not_fit_exits_2(give, tensors, cause):
    run = give(tensors)
    assert run.status == 2
    assert cause in run.stderr


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-1], 'too short for "gap"'),
        (lambda data: data[:5], "cut short"),
        (lambda data: b"\xff" * 8 + data[8:], "cut short"),
        (lambda data: data.replace(b"F32", b"C64"), 'type "C64" cannot be read'),
        (lambda data: data.replace(b"[2]", b"[3]"), "its shape needs 12"),
        (lambda data: data.replace(b"shape", b"shope"), "the header is broken"),
    ],
)
def test_broken_safetensors_exit_2(give, tmp_path, spoil, cause):
    file = tmp_path / "broken.safetensors"
    save_safetensors(file, **ONE)
    file.write_bytes(spoil(file.read_bytes()))
    run = give(more=["--input", file])
    assert run.status == 2
    assert cause in run.stderr


def fed_to(parity, folder, model, *options):
    (folder / "recorder.py").write_text(RECORDER)
    onnx.save(model, folder / "m.onnx")
    run = parity("run", "m.onnx", "--backend", "python:recorder", *options)
    assert run.result["verdict"] == "pass", run.stdout
    first = json.loads((folder / "fed.jsonl").read_text().splitlines()[0])
    return dict(zip((port.name for port in model.graph.input), map(np.array, first), strict=True))


def decoder(mask_length, present_length):
    model = model_from(f"""g (int64[b, "{mask_length}"] mask, int64[b, step] ids,
                              int64[b, step] places, float[b, 1, old, 2] past)
                           => (float[b, 1, "{present_length}", 2] present, float[b, 1, 1, 2] y)
        <int64[1] one = {{1}}> {{
        words = Gather (vocabulary, ids)
        spots = Gather (positions, places)
        sum = Add (words, spots)
        new = Unsqueeze (sum, one)
        present = Concat <axis = 2> (past, new)
        weights = Cast <to = 1> (mask)
        product = MatMul (weights, present)
        y = Identity (product)
    }}""")
    random = np.random.default_rng(0)
    for name, rows in ("vocabulary", 100), ("positions", 64):
        table = random.normal(size=(rows, 2)).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(table, name))
    return model


@pytest.mark.parametrize(
    ("mask", "present", "options", "past", "step"),
    [
        ("old + step", "old + step", [], 16, 16),
        ("all", "all", ["--dim", "old=0", "--dim", "step=3"], 0, 3),
        ("total_length", "old + step", ["--dim", "total_length=20"], 4, 16),
        ("mask_length", "longer", ["--dim", "step=2"], 16, 2),
        ("old + 1", "old + 1", [], 16, 1),
        ("old + 1", "old + 1", ["--dim", "step=5"], 16, 5),
    ],
)
def test_a_decoders_inputs_agree(parity, tmp_path, mask, present, options, past, step):
    fed = fed_to(parity, tmp_path, decoder(mask, present), *options)
    assert fed["mask"].tolist() == [[1] * (past + step)]
    assert fed["places"].tolist() == [list(range(past, past + step))]
    assert fed["ids"].shape == (1, step)


def test_a_speech_model_gets_its_length_and_positive_scales(parity, tmp_path):
    model = model_from("""g (int64[batch] lengths, float[batch, time] x, float[3] scales)
                          => (float[batch] y, float[n] wave)
        <int64 zero = {0}, int64 one = {1}, float none = {0}, float fine = {0.125}> {
        size = Shape (x)
        count = Gather (size, one)
        steps = Range (zero, count, one)
        is_valid = Less (steps, lengths)
        valid = Cast <to = 1> (is_valid)
        y = MatMul (x, valid)
        speed = Gather (scales, one)
        wave = Range (none, speed, fine)
    }""")
    fed = fed_to(parity, tmp_path, model, "--dim", "time=7")
    assert fed["lengths"].tolist() == [7]
    assert fed["scales"].min() >= 0.5


def test_weights_fix_a_symbolic_number_of_channels(parity, tmp_path):
    model = model_from("""g (float[n, c, w] x) => (float[n, 1, w] y) <float[1, 3, 1] k = {1, 2, 3}>
                          { y = Conv (x, k) }""")
    assert fed_to(parity, tmp_path, model)["x"].shape == (1, 3, 16)


def test_a_failure_on_seeded_inputs_names_the_input_to_set(parity, tmp_path):
    model = model_from("""g (float[2] other, float[n, frames] audio) => (float[2] z, float[n, 3] y)
        <float[3] table = {1, 2, 3}, int64[1] prime = {5003}> {
        z = Neg (other)
        flat = Reshape (audio, prime)
        y = Add (flat, table)
    }""")
    onnx.save(model, tmp_path / "m.onnx")
    message = parity("run", "m.onnx", "--backend", "vulkan").result["message"]
    assert message.endswith("set audio [1, 16] with --input, or use --dim for frames, n")
