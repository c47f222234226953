"""`hunt`, on a toy optimiser with planted bugs and on ONNX Runtime."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import jsonschema
import onnx
import pytest
from support import PROGRAM, ROOT, Parity, environment

# It is right as it stands, so only a near miss can show the fault in `square`.
PATTERN = """<ir_version: 10, opset_import: ["": 17], metadata_props: ["constants": "w"]>
squares (float[N, 3] x, float[3] w) => (float[N, 3] y) <float two = {2}> {
  scaled = Mul (x, w)
  square = Pow (scaled, two)
  y = Sum (square, x)
}
"""
TOY = ["--backend", "toy=python:optimizing_backend", "--filter", "squares"]
COUNT = 150


def faults(names=""):
    return {"PYTHONPATH": str(Path(__file__).parent), "FAULT": names}


def hunt(parity, *options, fault="square", count=COUNT, seed=1):
    (parity.folder / "mine.onnxtxt").write_text(PATTERN)
    words = [*TOY, "--patterns", "mine.onnxtxt", "--seed", seed, "--count", count, *options]
    run = parity("hunt", *words, env=faults(fault))
    if "--out" in options:
        run.out = parity.folder / options[options.index("--out") + 1]
    return run


def findings_of(run):
    """All that must not depend on how the work was done."""
    models = {p.parent.name: p.read_bytes() for p in run.out.glob("findings/*/model.onnx")}
    return [(r["case"], r["discovery"]) for r in run.results], run.report["hunt"], models


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return hunt(Parity(tmp_path_factory.mktemp("found")), "--jobs", 2)


def test_a_planted_bug_is_one_finding_that_names_its_pass(found):
    assert found.status == 1
    result = found.result
    assert (result["case"], result["optimizer"]) == ("findings/mismatch-square-Pow", "square")
    assert result["discovery"]["witnesses"] == ["cpu", "onnxruntime-unoptimized"]
    outcomes = found.report["hunt"]["outcomes"]
    assert result["discovery"]["graphs"] == outcomes["failed"] > 1
    assert sum(outcomes.values()) == COUNT
    jsonschema.validate(found.report, json.loads((ROOT / "docs/report.schema.json").read_text()))


def test_the_finding_is_minimal_and_ready_to_file(found, parity):
    folder = found.out / "findings/mismatch-square-Pow"
    assert [path.name for path in folder.parent.iterdir()] == [folder.name]
    model = onnx.load(folder / "model.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert [node.op_type for node in model.graph.node] == ["Pow"]
    assert parity("run", folder, "--backend", "cpu", "--backend", "onnxruntime").status == 0
    readme = (folder / "README.md").read_text()
    assert all(part in readme for part in ("in square", "got   y0", "want  y0", "ONNX Runtime 1."))

    def script(fault):
        command = [sys.executable, folder / "repro.py"]
        return subprocess.run(command, env=environment(**faults(fault)), capture_output=True)

    assert b"Not equal to tolerance" in script("square").stderr
    assert script("").returncode == 0


def test_a_sound_backend_has_no_finding(parity):
    run = hunt(parity, fault="")
    assert (run.status, run.results) == (0, [])
    assert run.report["hunt"]["outcomes"]["passed"] > 0.8 * COUNT


def test_a_crash_is_a_finding(parity):
    result = hunt(parity, fault="add_to_self", count=4).result
    assert (result["case"], result["signal"]) == (
        "findings/error-add_to_self-Pow+Sum",
        signal.SIGABRT,
    )


def test_a_small_error_is_a_finding_only_when_strict(parity):
    lenient = hunt(parity, fault="nudge", count=10)
    assert (lenient.results, lenient.report["hunt"]["outcomes"]["imprecise"] > 0) == ([], True)
    strict = hunt(parity, "--strict", fault="nudge", count=10)
    assert {result["optimizer"] for result in strict.results} == {"nudge"}


def test_a_second_bug_in_a_pass_is_a_second_finding_and_the_first_does_not_excuse_it(parity):
    known = ["--expected", "known"]
    assert hunt(parity, *known, "--update-expected", "--reason", "Filed.").status == 0
    run = hunt(parity, *known, fault="square sum_in_square")
    standings = {result["case"]: result["standing"] for result in run.results}
    assert standings == {
        "findings/mismatch-square-Pow": "known-failure",
        "findings/mismatch-square-Sum": "unexpected",
    }


@pytest.mark.parametrize(
    "fault",
    ["np.nan_to_num(y, nan=0, posinf=np.inf, neginf=-np.inf)", "-y if y.size > 4000 else y"],
)
def test_a_fault_that_needs_nan_or_a_large_tensor_is_found(parity, fault):
    env = faults() | {"SUBTLE": json.dumps(dict.fromkeys(["Add", "Mul", "Transpose"], fault))}
    run = parity("hunt", "--backend=python:subtle_backend", "--count=400", env=env)
    assert {"findings/mismatch-" + op for op in ("Add", "Mul", "Transpose")} & set(run.by("case"))


def test_one_witness_is_not_enough(parity, tmp_path):
    """The only outside witness has the same bug, so `cpu` stands alone."""
    twin = (Path(__file__).parent / "optimizing_backend.py").read_text()
    (tmp_path / "twin.py").write_text(twin)
    run = hunt(parity, "--reference", "python:twin.py")
    assert (run.status, run.results) == (0, [])
    assert run.report["hunt"]["outcomes"]["disputed, with a witness on its side"] > 1


def test_jobs_and_resumption_change_nothing(found, parity):
    hunt(parity, "--jobs", 1, "--out", "parts", count=COUNT // 2)
    resumed = hunt(parity, "--jobs", 3, "--out", "parts", "--resume")
    assert findings_of(resumed) == findings_of(found)


def test_shards_merge_into_the_whole(found, parity):
    for index in (1, 2):
        hunt(parity, "--shard", f"{index}/2", "--out", f"shard{index}")
    merged = parity("merge", "shard1", "shard2")
    assert (merged.status, findings_of(merged)[:2]) == (1, findings_of(found)[:2])
    known = ["--expected", "known"]
    assert (
        parity(
            "merge", "shard1", "shard2", *known, "--update-expected", "--reason", "Filed."
        ).status
        == 0
    )
    assert hunt(parity, *known).status == 0


def test_a_hunt_that_could_not_start_can_be_resumed(parity):
    words = ["--count", 20, "--out", "out", "--resume"]
    assert parity("hunt", "--backend", "nowhere", *words).status == 2
    assert parity("hunt", "--backend", "cpu", *words).status == 0


@pytest.mark.parametrize(
    ("options", "seed", "told"),
    [([], 2, "another --seed"), (["--strict"], 1, "--strict"), (["--shard", "1/2"], 1, "--shard")],
)
def test_another_hunt_is_not_resumed(parity, options, seed, told):
    before = findings_of(hunt(parity, "--out", "out", count=5))
    run = hunt(parity, "--out", "out", "--resume", *options, seed=seed)
    assert (run.status, told in run.stderr, findings_of(run)) == (2, True, before)


def test_a_new_hunt_replaces_the_old_findings_and_nothing_else(parity, tmp_path):
    hunt(parity, "--out", "out", fault="add_to_self", count=4)
    (tmp_path / "out/findings/notes").mkdir()
    (tmp_path / "out/findings/notes/README.md").write_text("mine")
    hunt(parity, "--out", "out", fault="", count=4)
    assert [path.name for path in (tmp_path / "out/findings").rglob("*")] == ["notes", "README.md"]


def test_a_known_finding_is_not_new_under_another_seed(parity):
    known = ["--expected", "known"]
    assert hunt(parity, *known, "--update-expected", "--reason", "Filed.").status == 0
    again = hunt(parity, *known, seed=2)
    assert (again.status, again.result["standing"]) == (0, "known-failure")
    assert hunt(parity, *known, fault="add_to_self", count=4).status == 1


def test_a_hunt_that_judged_nothing_is_no_success(parity, tmp_path):
    (tmp_path / "nothing.py").write_text("def prepare(*_):\n    raise NotImplementedError\n")
    run = parity("hunt", "--backend", "python:nothing.py", "--count", 5)
    assert (run.status, "shows nothing" in run.stderr) == (2, True)


def test_a_time_budget_ends_the_hunt(parity):
    run = parity("hunt", "--backend", "cpu", "--time", "0.05m")
    assert (run.status, run.report["complete"]) == (0, True)


def test_a_stopped_hunt_keeps_its_work(parity, tmp_path):
    words = ["hunt", "--backend", "cpu", "--out", "out"]
    process = subprocess.Popen(
        [PROGRAM, *words, "--time", "1h"], cwd=tmp_path, env=environment(), stderr=subprocess.PIPE
    )
    assert b"graph" in process.stderr.readline()
    time.sleep(0.2)
    process.terminate()
    assert process.wait() == -signal.SIGTERM
    stopped = json.loads((tmp_path / "out/report.json").read_text())
    done = sum(stopped["hunt"]["outcomes"].values())
    assert done > 0 and not stopped["complete"]
    resumed = parity(*words, "--resume", "--count", done + 5)
    assert (resumed.status, f"in {done + 5} graphs" in resumed.stdout) == (0, True)


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["--backend", "cpu"], "--count or --time"),
        (["--count", 1], "one --backend"),
        (["--backend", "cpu", "--time", "soon"], "--time"),
        (["--backend", "nowhere", "--count", 1], "no such backend"),
        (["--backend", "cpu", "--count", 1, "--filter", "nothing"], "matches the name of no"),
        (["--backend", "onnxruntime", "--count", 1, "--reference", "vulkan"], "external backend"),
    ],
)
def test_a_usage_error_names_its_cause(parity, words, told):
    run = parity("hunt", *words)
    assert (run.status, told in run.stderr) == (2, True), run.stderr


@pytest.mark.parametrize("backend", ["cpu", "vulkan"])
def test_the_built_in_backends_pass(parity, backend):
    run = parity("hunt", "--backend", backend, "--count", 1000, "--strict")
    assert (run.status, run.results) == (0, [])
    assert run.report["hunt"]["outcomes"]["passed"] > 900


def test_onnxruntime_has_wrong_results_in_several_passes(parity):
    run = parity("hunt", "--backend", "onnxruntime", "--count", 1500)
    assert len({r.get("optimizer") for r in run.results if r["verdict"] == "mismatch"}) >= 5
    assert parity("run", run.out / "findings", "--backend", "cpu").status == 0


ROUNDING_DECIDES = {
    "a_shape": """(double[8] x) => (y) <int64[2] at = {0, 5}> {
      short = Cast<to = 10>(x)  back = Cast<to = 11>(short)  lost = Sub(x, back)
      kinds = Unique(lost)  picked = Gather(kinds, at)  y = Exp(picked) }""",
    "a_count": """() => (y) <int32 n = {28}, int64[1] s = {14}> {
      w = HannWindow<periodic = 0>(n)  kinds = Unique(w)  y = Reshape(kinds, s) }""",
    "a_tie": """() => (y) <float16[1] x = {50688}, float16 one = {15360}> {
      t = Tanh(x)  rest = Add(t, one)  y = Cast<to = 9>(rest) }""",
    "a_zero": """() => (y) <float[1, 3, 1] x = {1, 1, -2.875}> {
      once = DFT(x)  twice = DFT(once)  y = Cast<to = 9>(twice) }""",
}


@pytest.mark.parametrize("name", ROUNDING_DECIDES)
def test_what_rounding_decides_is_no_finding_and_ends_no_hunt(parity, name):
    header = '<ir_version: 10, opset_import: ["": 17]>'
    (parity.folder / "mine.onnxtxt").write_text(f"{header} {name} {ROUNDING_DECIDES[name]}")
    options = ["--patterns", "mine.onnxtxt", "--filter", name, "--count", 300]
    run = parity("hunt", "--backend", "onnxruntime" if name == "a_tie" else "vulkan", *options)
    assert run.status in (0, 1)
    assert [r["case"] for r in run.results if "Cast" in r["case"] or "reshape" in r["case"]] == []
    assert sum(run.report["hunt"]["outcomes"].values()) == 300


THROUGH_DOUBLE = """
import os
from optimizing_backend import Prepared

class Lossy(Prepared):
    def run(self, inputs, **_):
        through = float if os.environ["FAULT"] else "int64"
        return [y.astype(through).astype(y.dtype) if y.dtype == "int64" else y
                for y in super().run(inputs)]

class Runtime:
    def prepare(model, device):
        return Lossy(model)
"""


def test_a_script_finds_a_class_in_the_current_folder_and_compares_whole_integers(parity):
    (parity.folder / "lossy.py").write_text(THROUGH_DOUBLE)
    (parity.folder / "big.onnxtxt").write_text(f"""<ir_version: 10, opset_import: ["": 18]>
        past_doubles (int64[4] x) => (int64[4] y) <int64 k = {{{2**60 + 1}}}> {{
          y = BitwiseOr (x, k)
        }}""")
    words = ["--patterns", "big.onnxtxt", "--filter", "past_doubles", "--count", 8, "--seed", 1]
    run = parity("hunt", "--backend", "b=python:lossy:Runtime", *words, env=faults("lossy"))
    script = next(run.out.glob("findings/mismatch-*/repro.py"))
    for fault, words in (("lossy", "Arrays are not equal"), ("", "The outputs are right")):
        ran = subprocess.run(
            [sys.executable, script],
            cwd=parity.folder,
            env=environment(**faults(fault)),
            capture_output=True,
            text=True,
        )
        assert words in ran.stdout + ran.stderr
