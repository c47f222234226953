"""Broken input gets one line with the file and the cause, and costs nothing else."""

import json
import resource
import subprocess
import zipfile

import numpy as np
import onnx
import pytest
from external_support import external_data_case
from onnx import helper, numpy_helper
from support import PROGRAM, SUB, f32, i64, model_from, set_external_data, text_case, write_case

X = f32(1, 2)
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 8\n"


@pytest.fixture
def case(tmp_path):
    return write_case(tmp_path / "suite/broken", SUB, [X, X], [X - X])


@pytest.fixture
def refusal(parity, tmp_path):
    """Runs a case beside a sound one, and returns its message."""

    def of(case, verdict="invalid"):
        sound = write_case(tmp_path / "z/sound", SUB, [X, X], [X - X])
        run = parity("run", case, sound, "--backend", "cpu", "--backend", "autodiff-cpu")
        assert run.status == 1
        assert [result["verdict"] for result in run.results] == [verdict] * 2 + ["pass"] * 2
        message = run.results[0]["message"]
        assert "\n" not in message
        return message

    return of


DAMAGE = {
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-3]),
    "empty": lambda path: path.write_bytes(b""),
    "Git LFS pointer": lambda path: path.write_text(LFS_POINTER),
}


@pytest.mark.parametrize("cause", DAMAGE)
@pytest.mark.parametrize("file", ["model.onnx", "test_data_set_0/output_0.pb"])
def test_a_damaged_protobuf_file(refusal, case, file, cause):
    DAMAGE[cause](case / file)
    message = refusal(case)
    assert message.startswith(f"{file}: ")
    assert cause in message


def test_no_prefix_of_a_file_passes(parity, tmp_path, case):
    for file in ("model.onnx", "test_data_set_0/input_0.pb"):
        whole = (case / file).read_bytes()
        for length in range(len(whole)):
            cut = write_case(tmp_path / "cuts" / f"{file[0]}{length}", SUB, [X, X], [X - X])
            (cut / file).write_bytes(whole[:length])
    results = parity("run", tmp_path / "cuts", "--backend", "cpu").results
    assert {result["verdict"] for result in results} == {"invalid"}


def test_a_missing_output_file(refusal, case):
    (case / "test_data_set_0/output_0.pb").unlink()
    assert "output_0.pb: the file is missing" in refusal(case)


def test_data_of_the_wrong_length(refusal, case):
    tensor = numpy_helper.from_array(X, "a")
    tensor.dims[0] = 3
    onnx.save_tensor(tensor, case / "test_data_set_0/input_0.pb")
    assert 'input_0.pb: tensor "a": it holds 8 bytes, and its shape needs 12' in refusal(case)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{ p = Add(a, y)\n y = Add(b, p) }", "cycle"),
        ("<float[3] w = {1, 2}> { y = Add(a, b) }", '"w": it holds 2 values'),
        ("{ y = Constant <value = float[3] {1, 2}> () }", "it holds 2 values"),
        ("{ y = Add(a) }", "input size 1"),
        (
            '{ y = f.Even(a) } <domain: "f"> Even (x) => (y) { y = f.Odd(x) }'
            '<domain: "f"> Odd (x) => (y) { y = If(x) <then_branch = t () => (float z) {'
            "z = f.Even(x) }> }",
            "Even is recursive",
        ),
    ],
)
def test_a_malformed_model(refusal, case, body, cause):
    model = model_from(SUB[: SUB.index("{")] + body)
    model.opset_import.append(helper.make_opsetid("f", 1))
    onnx.save(model, case / "model.onnx")
    message = refusal(case)
    assert message.startswith("model.onnx: ")
    assert cause in message


@pytest.mark.parametrize(("op", "opset", "cause"), [("Novel", 18, "Novel"), ("Sub", 99, "99")])
def test_an_unknown_op_or_a_future_opset_is_unsupported(refusal, case, op, opset, cause):
    onnx.save(model_from(SUB.replace("Sub", op), opset), case / "model.onnx")
    assert cause in refusal(case, "unsupported")


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "../outside"}, "points outside"),
        ({"location": "{outside}"}, "points outside"),
        ({"location": "up/../../outside"}, "points outside"),
        ({"location": "../case2/weights"}, "points outside"),
        ({"location": "absent"}, "No such file"),
        ({"location": "test_data_set_0"}, "is not a file"),
        ({"location": "pointer"}, "Git LFS pointer"),
        ({"location": "weights", "offset": 1}, "too short"),
        ({"location": "weights", "offset": 2**63 - 1}, "too short"),
        ({"location": "weights", "offset": -1}, "not a byte count"),
        ({"location": "weights", "length": 4}, "needs 8"),
    ],
)
def test_bad_external_data(refusal, tmp_path, entries, cause):
    """Each file has the right values, so the case would pass if one were read."""
    case = external_data_case(tmp_path / "a")
    outside = case.parent / "outside"
    (case.parent / "case2").mkdir()
    for path in (outside, case / "weights", case.parent / "case2/weights"):
        path.write_bytes(f32(10, 20).tobytes())
    (case / "up").symlink_to(case.parent)
    (case / "pointer").write_text(LFS_POINTER)
    set_external_data(case, **entries | {"location": entries["location"].format(outside=outside)})
    message = refusal(case)
    assert message.startswith('model.onnx: tensor "w": ')
    assert cause in message


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"a": X, "b": X}, 'no array "y"'),
        ({"a": X, "b": X, "y": X, "z": X}, '"z" is no input or output'),
        ({"inputs": [X], "outputs": [X]}, "the model has 2 inputs"),
        ({"inputs": np.array([X, "text"], object), "outputs": [X]}, "pickled"),
        ({"a": i64(1, 2), "b": X, "y": X}, 'input "a" is int64'),
    ],
)
def test_an_npz_file_that_does_not_fit_its_model(refusal, case, arrays, cause):
    np.savez(case / "test_data_0.npz", **arrays)
    message = refusal(case)
    assert message.startswith("test_data_0.npz: ")
    assert cause in message


@pytest.mark.parametrize("cause", ["cut short", "Git LFS pointer", "checksum"])
def test_a_damaged_npz_file(refusal, case, cause):
    path = case / "test_data_0.npz"
    np.savez(path, a=X, b=X, y=f32(3, 4))
    if cause == "checksum":
        path.write_bytes(path.read_bytes().replace(f32(3, 4).tobytes(), bytes(8)))
    else:
        DAMAGE[cause](path)
    assert cause in refusal(case)


def test_a_compressed_array_that_never_ends(refusal, case):
    path = case / "test_data_0.npz"
    np.savez_compressed(path, a=X, b=X, y=X - X)
    content = bytearray(path.read_bytes())
    # The last entry of the directory says that its stream is a byte shorter than it is.
    content[content.rindex(b"PK\1\2") + 20] -= 1
    path.write_bytes(content)
    assert "y.npy: its data" in refusal(case)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [("3,", "holds 8 bytes"), (f"2, {10**30}", "not a list"), ("4000000000,", "holds 8 bytes")],
)
def test_a_npy_header_that_does_not_fit_its_data(refusal, case, shape, cause):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape})}}".encode()
    with zipfile.ZipFile(case / "test_data_0.npz", "w") as archive:
        archive.writestr("a.npy", b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header + bytes(8))
    assert cause in refusal(case)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("config.txt", b"\nper_sample_tolerance = 1", "line 2"),
        ("config.txt", b"per_sample_tolerance:0,5", "0,5"),
        ("config.txt", b"relative_tolerance:1", "relative_tolerance"),
        ("config.txt", b"per_sample_tolerance:inf", "not finite"),
        ("config.txt", "per_sample_tolerance:1".encode("utf-16"), "save it as UTF-8"),
        ("data.json", b'{"atol": -1}', "negative"),
        ("data.json", b'{"rtol": null}', "rtol"),
        ("data.json", b'{"float64_rtol": null}', "float64_rtol"),
        ("data.json", LFS_POINTER.encode(), "Git LFS pointer"),
    ],
)
def test_a_broken_tolerance_file(refusal, case, name, content, cause):
    (case / name).write_bytes(content)
    assert cause in refusal(case).split(f"{name}: ")[1]


def each_key_set_to_null(document):
    """Yields each key, at any depth, while its value is null."""
    keys = document if isinstance(document, dict) else range(len(document))
    for key in keys:
        value = document[key]
        if isinstance(key, str) and value is not None:
            document[key] = None
            yield key
            document[key] = value
        if isinstance(value, dict | list):
            yield from each_key_set_to_null(value)


def test_a_null_in_case_data_names_its_key(parity, tmp_path):
    case, path = text_case(tmp_path)
    data = json.loads(path.read_text()) | {"float64_rtol": 1e-9}
    for key in each_key_set_to_null(data):
        path.write_text(json.dumps(data))
        result = parity("run", case, "--backend", "cpu").result
        # A null output is an empty optional, which the model does not give.
        assert result["verdict"] == ("mismatch" if key == "y" else "invalid")
        assert key in result["message"].split(".json: ")[-1]


def test_a_null_in_an_expected_file_names_its_key(parity, tmp_path, case):
    entry = {"case": "s/c", "device": "CPU", "reason": "A limit."}
    content = {
        "schema": 1,
        "known_failures": [entry | {"verdict": "pass", "gradient": "mismatch"}],
        "tolerances": [entry | {"rtol": 1, "atol": 1}],
    }
    for key in each_key_set_to_null(content):
        (tmp_path / "cpu.json").write_text(json.dumps(content))
        run = parity("run", case, "--backend", "cpu", "--expected", tmp_path)
        assert run.status == 2
        assert key in run.stderr.split("cpu.json: ")[1]


def test_a_null_in_a_report_names_its_key(parity, tmp_path):
    result = {"case": "s/c", "backend": "b", "verdict": "pass", "node_count": 1, "seconds": 1}
    report = {"schema": 1, "shard": {"index": 1, "count": 1}, "results": [result]}
    for key in each_key_set_to_null(report):
        (tmp_path / "old.json").write_text(json.dumps(report))
        run = parity("changes", "old.json", "old.json")
        assert run.status == 2
        assert key in run.stderr.split("old.json: ")[1]


@pytest.mark.parametrize(
    ("shape", "cause"),
    [([2.5], "2.5 is not a whole number"), ([4_000_000_000], "2 values do not fill")],
)
def test_a_bad_shape_in_case_data(refusal, tmp_path, shape, cause):
    case, path = text_case(tmp_path)
    data = json.loads(path.read_text())
    data["data_sets"][0]["outputs"]["y"]["shape"] = shape
    path.write_text(json.dumps(data))
    assert f'"y": {cause}' in refusal(case)


def test_no_name_in_a_model_chooses_where_a_file_is_written(parity, tmp_path):
    model = model_from("g (int64[1] a) => (int64[1] y) { y = Mul(a, a) }")
    (node,) = model.graph.node
    model.graph.name = node.name = "../../../node"
    model.graph.input[0].name = node.input[0] = node.input[1] = "../../../input"
    model.graph.output[0].name = node.output[0] = str(tmp_path / "output")
    case = write_case(tmp_path / "c", model, [i64(10**5)], [i64(10**10)])
    before = set(tmp_path.rglob("*"))
    out = tmp_path / "deep/down/out"
    assert parity("triage", case, "--backend", "vulkan", "--out", out).status == 1
    written = {path for path in set(tmp_path.rglob("*")) - before if path.is_file()}
    assert out / "repro/model.onnx" in written
    assert all(path.is_relative_to(out) for path in written)


def with_files_of_at_most(size, *arguments):
    """Writes fail as on a full disk. The program inherits Python's deafness to SIGXFSZ."""
    return subprocess.run(
        [PROGRAM, "run", "--backend", "cpu", *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        restore_signals=False,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("room", [1000, 20_000])
def test_a_full_disk_leaves_no_report_that_is_cut_short_or_an_earlier_runs(parity, case, room):
    out = parity("run", "models/relu", "--backend", "cpu").out
    run = with_files_of_at_most(room, case, "--out", out)
    assert run.returncode == 2
    assert f"cannot write {out / 'report.html'}" in run.stderr
    assert not list(out.iterdir())


def test_a_full_disk_leaves_the_known_failures_whole(tmp_path, case):
    onnx.save(model_from(SUB.replace("Sub", "Novel")), case / "model.onnx")
    text = (
        '{"schema": 1, "known_failures": [{"case": "a/b", "verdict": "error", "reason": "Ours"}]}'
    )
    (tmp_path / "cpu.json").write_text(text)
    options = ["--expected", tmp_path, "--update-expected", "--out", tmp_path / "out"]
    assert with_files_of_at_most(100, case, *options).returncode == 2
    assert (tmp_path / "cpu.json").read_text() == text
