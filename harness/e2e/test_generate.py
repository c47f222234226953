"""Generated cases: what is written, and a seeded slice on the built-in backends."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from support import ROOT, Parity, write_case

EVALUATOR = "python:reference_backend"
FAULTY = "python:faulty_backend"
BOTH = ["--reference", "onnxruntime", "--reference", EVALUATOR]
NARROWED = {"int64": np.int32, "uint64": np.uint32, "float64": np.float32}


def environment(fault=""):
    return {"PYTHONPATH": str(Path(__file__).parent), "FAULT": fault}


def generate(parity, out, count, *options, seed=1, fault=""):
    arguments = ["--seed", seed, "--count", count, "--out", out, *options]
    return parity("generate", *arguments, env=environment(fault))


def index_of(folder):
    return json.loads((folder / "generated.json").read_text())


def files_in(folder, pattern="**/*"):
    return {p.relative_to(folder): p.read_bytes() for p in folder.glob(pattern) if p.is_file()}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slice")
    assert generate(Parity(folder), "cases", 1000, *BOTH).status == 0
    return folder / "cases"


def test_the_slice_is_valid_and_covers_150_ops_and_chains(cases):
    models = [onnx.load(path) for path in cases.glob("*/model.onnx")]
    assert len(models) == len(index_of(cases)["cases"]) == 1000
    for model in models:
        onnx.checker.check_model(model, full_check=True)
    assert len({node.op_type for model in models for node in model.graph.node}) >= 150
    assert max(len(model.graph.node) for model in models) >= 5


def opsets_in(folder):
    return {onnx.load(path).opset_import[0].version for path in folder.glob("*/model.onnx")}


NEWEST_OPS = ["Expm1", "GeGLU", "GroupedMatMul", "Log1p", "LogCumSumExp", "SwiGLU"]
REVISED_OPS = ["BitShift", "Cast", "Celu", "GatherND", "Gemm", "HammingWindow", "Mod", "Scatter*"]


def test_cases_reach_the_newest_opset(parity, tmp_path):
    filters = [f"--filter={op}" for op in NEWEST_OPS + REVISED_OPS]
    assert generate(parity, "out", 160, "--reference", EVALUATOR, *filters).status == 0
    index = index_of(tmp_path / "out")
    assert set(NEWEST_OPS) <= {name.rsplit("_", 1)[0] for name in index["cases"]}
    assert not [name for name in index["disputed"] if name.split("_")[0] in NEWEST_OPS]
    assert {28, onnx.defs.onnx_opset_version()} <= opsets_in(tmp_path / "out")
    for path in tmp_path.glob("out/*/model.onnx"):
        model = onnx.load(path)
        onnx.checker.check_model(model, full_check=True)
        assert model.ir_version >= onnx.helper.find_min_ir_version_for(model.opset_import)
    assert parity("run", "out", "--backend", "cpu").status == 0


def test_a_reference_that_lacks_the_newest_opset_gets_earlier_ones(parity, tmp_path):
    assert generate(parity, "out", 30, "--filter=Gemm", "--filter=Log1p").status == 0
    assert len(index_of(tmp_path / "out")["cases"]) == 30


def test_values_and_shapes_reach_the_edges(parity, tmp_path):
    generate(parity, "out", 600, "--filter", "Max")
    paths = tmp_path.glob("out/*/*/input_*.pb")
    inputs = [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]
    floats = np.concatenate([x.ravel() for x in inputs if x.dtype == np.float32])
    integers = np.concatenate([x.ravel() for x in inputs if x.dtype == np.int64])
    assert np.isnan(floats).any() and np.isinf(floats).any()
    assert np.signbit(floats[floats == 0]).any()
    assert {2**31 - 1, -(2**31), 2**63 - 1, -(2**63)} <= set(integers.tolist())
    assert () in {x.shape for x in inputs}
    assert {0, 63, 64, 65, 257} <= {size for x in inputs for size in x.shape}


def read_inputs(case):
    paths = sorted(case.glob("*/input_*.pb"), key=lambda path: (len(path.name), path.name))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def evaluate(model, inputs, **options):
    feeds = {port.name: x for port, x in zip(model.graph.input, inputs, strict=False)}
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(None, feeds, **options)


def fits_32_bits(x):
    narrow = NARROWED.get(getattr(x, "dtype", np.dtype(bool)).name)
    return narrow is None or np.array_equal(x.astype(narrow), x, equal_nan=True)


def overflows_32_bits(x):
    if getattr(x, "dtype", None) != np.float64:
        return not fits_32_bits(x)
    return bool((np.abs(x[np.isfinite(x)]) > np.finfo(np.float32).max).any())


def with_room(x):
    """Integers become so small that their products and shifts fit too."""
    if x.dtype.name not in NARROWED:
        return x
    return x.astype(np.float32).astype(x.dtype) if x.dtype.kind == "f" else np.clip(x, -15, 15)


def test_the_slice_passes_but_for_what_vulkan_cannot_store(parity, cases, tmp_path):
    results = parity("run", cases, "--backend", "cpu", "--backend", "vulkan").results
    assert len(results) == 2000
    failures = [result for result in results if result["verdict"] != "pass"]
    assert {(r["backend"], r["cause"]) for r in failures} == {("vulkan", "narrowing")}

    # The cause is the program's own claim. NumPy must find the value that does not fit, and the
    # same model must pass once there is none. No input gives room to BitwiseNot of a uint64.
    wanted = {}
    for case in (Path(result["path"]) for result in failures):
        model, inputs = onnx.load(case / "model.onnx"), read_inputs(case)
        values = evaluate(model, inputs, intermediate=True)
        assert not all(map(fits_32_bits, values.values())), case.name
        for weight in model.graph.initializer:
            smaller = with_room(numpy_helper.to_array(weight))
            weight.CopyFrom(numpy_helper.from_array(smaller, weight.name))
        inputs = [with_room(x) for x in inputs]
        outputs = evaluate(model, inputs)
        write_case(tmp_path / "fitted" / case.name, model, inputs, outputs)
        wanted[case.name] = "mismatch" if any(map(overflows_32_bits, outputs)) else "pass"
    again = parity("run", "fitted", "--backend", "vulkan").results
    assert {Path(result["path"]).name: result["verdict"] for result in again} == wanted
    assert "pass" in wanted.values()


def test_a_seed_gives_the_same_bytes_however_the_work_is_shared(parity, tmp_path):
    generate(parity, "one", 60, "--jobs", 1)
    generate(parity, "three", 60, "--jobs", 3)
    generate(parity, "other", 60, seed=2)
    for shard in ("1/2", "2/2"):
        generate(parity, "shards", 60, "--shard", shard)
    assert files_in(tmp_path / "one") == files_in(tmp_path / "three")
    assert files_in(tmp_path / "one", "*/**/*") == files_in(tmp_path / "shards", "*/**/*")
    assert index_of(tmp_path / "one")["cases"] != index_of(tmp_path / "other")["cases"]


def test_a_second_call_replaces_the_first_and_nothing_else(parity, tmp_path):
    generate(parity, "out", 5, "--filter", "Add")
    (tmp_path / "out" / "notes.txt").write_text("mine")
    generate(parity, "out", 1, "--filter", "Abs")
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {"Abs_0", "generated.json", "notes.txt"}


def test_a_dispute_is_listed_and_is_never_a_case(parity, tmp_path):
    options = ["--filter", "Sub", "--reference", "onnxruntime", "--reference", FAULTY]
    generate(parity, "out", 2, *options, fault="Sub(a, b)")
    disputed = index_of(tmp_path / "out")["disputed"]
    assert disputed
    assert all(FAULTY in dispute["reason"] for dispute in disputed)
    onnx.checker.check_model(tmp_path / "out" / "disputed" / disputed[0]["model"])
    assert parity("run", "out", "--backend", "cpu").status == 0


def test_a_single_oracle_is_cross_checked(parity, tmp_path):
    options = ["--filter", "Sub", "--filter", "Abs", "--reference", FAULTY]
    run = generate(parity, "out", 6, *options, fault="Sub(a, b)")
    index = index_of(tmp_path / "out")
    assert index["disputes_by_op"].keys() == {"Sub"}
    assert sum(index["disputes_by_op"]["Sub"].values()) == len(index["disputed"])
    assert "Sub, value: " in run.stdout
    assert parity("run", "out", "--backend", "cpu").status == 0


def test_a_reference_that_crashes_costs_one_draw(parity, tmp_path):
    options = ["--filter", "Cos", "--filter", "Abs", "--reference", FAULTY]
    assert generate(parity, "out", 2, *options, fault="Cos(a)").status == 0
    index = index_of(tmp_path / "out")
    assert index["cases_by_op"] == {"Abs": 2}
    assert index["dropped"][f"{FAULTY} crashed"] >= 8


def test_cases_that_cannot_be_made_fail_the_command(parity):
    run = generate(parity, "out", 1, "--filter", "Sin", "--reference", FAULTY, fault="Sin(a)")
    assert run.status == 1
    assert "no draw was kept: 1" in run.stdout


@pytest.mark.parametrize("spec", ["cpu", "vulkan", "autodiff-cpu", "mine=cpu"])
def test_a_built_in_reference_is_refused(parity, tmp_path, spec):
    run = generate(parity, "out", 1, "--reference", "onnxruntime", "--reference", spec)
    assert run.status == 2
    assert "must come from an external backend" in run.stderr
    assert not (tmp_path / "out").exists()


def test_a_filter_that_matches_no_op_is_refused(parity):
    run = generate(parity, "out", 1, "--filter", "add")
    assert (run.status, "--filter" in run.stderr) == (2, True)


def test_a_generated_case_holds_float64_to_float64(parity, tmp_path, cases):
    asked = [json.loads(path.read_text()) for path in cases.glob("*/data.json")]
    assert asked and all(data == {"tolerance": "computed"} for data in asked)
    model = "g (double[1] x) => (double[1] y) { y = Sqrt(x) }"
    case = write_case(tmp_path / "c", model, [[2.0]], [[float(np.sqrt(np.float32(2)))]])
    (case / "data.json").write_text(json.dumps(asked[0]))
    assert parity("run", case, "--backend", "cpu").result["verdict"] == "mismatch"


def test_the_evaluator_fails_only_its_known_cases(parity):
    expected = ROOT / "backends" / "examples" / "expected"
    options = ["--backend", f"reference={EVALUATOR}", "--expected", expected]
    assert parity("run", "--filter", "models/*", *options, env=environment()).status == 0
