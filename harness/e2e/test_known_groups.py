"""One known failure for many cases, and failures grouped by their message."""

import json
import shutil

import pytest
from support import f32, write_case

NEG = "g (float[1] x) => (float[1] y) { y = Neg(x) }"
WRONG = {"verdict": "mismatch", "cause": "value", "reason": "A real limit."}
LACKING = {"verdict": "unsupported", "reason": "Later."}


@pytest.fixture
def case(tmp_path):
    def write(name, op="Neg", y=-1):
        shutil.rmtree(tmp_path / "s" / name, ignore_errors=True)
        write_case(tmp_path / "s" / name, NEG.replace("Neg", op), [f32(1)], [f32(y)])

    return write


@pytest.fixture
def run(parity, tmp_path):
    def run_with(*more, entries=None):
        if entries is not None:
            (tmp_path / "cpu.json").write_text(json.dumps({"schema": 2, "known_failures": entries}))
        return parity("run", "s", "--backend", "cpu", "--expected", tmp_path, *more)

    return run_with


def listed(tmp_path):
    return json.loads((tmp_path / "cpu.json").read_text())["known_failures"]


def standings(run):
    return [result["standing"] for result in run.results]


@pytest.mark.parametrize("selector", [{"op": "Neg"}, {"type": "float32"}, {"cases": "s/*"}])
def test_each_case_of_a_group_must_fail_as_it_says(case, run, tmp_path, selector):
    case("a", y=-1.1)
    case("b", y=-1.2)
    assert run("--update-expected", entries=[selector | WRONG]).status == 0
    (group,) = listed(tmp_path)
    assert run(entries=[group | {"cause": "shape"}]).status == 1
    assert run(entries=[group | {"reason": ""}]).status == 1
    case("b")
    assert standings(run(entries=[group])) == ["known-failure", "unexpected-pass"]

    assert run("--update-expected").status == 0
    assert listed(tmp_path)[0]["except"] == ["s/b"]
    case("b", y=-1.2)
    assert standings(run()) == ["known-failure", "unexpected"]
    case("b")
    case("a", y=1e-3)
    assert "has grown" in run().results[0]["reason"]


def test_a_group_covers_no_other_op(case, run):
    case("a", y=-2)
    case("b", "Abs", y=2)
    group = {"op": "Neg", "errors": {name: {"ratio": 500, "largest": 1} for name in ("s/a", "s/b")}}
    assert standings(run(entries=[group | WRONG])) == ["known-failure", "unexpected"]


@pytest.mark.parametrize("selector", [{"op": "Neg"}, {"type": "float32"}, {"cases": "s/*"}])
@pytest.mark.parametrize("rule", ["onnx", "computed"])
@pytest.mark.parametrize("claim", [{}, {"tolerance": "computed"}])
def test_a_group_excuses_no_case_until_it_has_its_size(case, run, tmp_path, selector, rule, claim):
    case("a", y=-1.1)
    unsized = run("--tolerance", rule, entries=[selector | claim | WRONG])
    assert (unsized.status, "--update-expected" in unsized.result["reason"]) == (1, True)
    assert run("--tolerance", rule, "--update-expected").status == 0
    (group,) = listed(tmp_path)
    assert (group["errors"]["s/a"]["largest"], group["reason"]) == (0.1, WRONG["reason"])
    assert run("--tolerance", rule).status == 0
    case("a", y=-1.3)
    assert "has grown" in run("--tolerance", rule).result["reason"]
    case("a", y=-1.1)
    case("b", y=-1.1)
    assert standings(run("--tolerance", rule)) == ["known-failure", "unexpected"]


def test_the_cases_of_a_group_keep_their_own_rules(case, run, tmp_path):
    case("a", y=-1.1)
    case("b", y=-1.1)
    run("--tolerance=onnx", "--update-expected", entries=[{"op": "Neg"} | WRONG])
    assert run("--tolerance=computed", "--update-expected", "--filter=s/b").status == 0
    sizes = listed(tmp_path)[0]["errors"].values()
    assert [size.get("tolerance") for size in sizes] == [None, "computed"]
    assert [run("--tolerance", rule).status for rule in ("onnx", "computed")] == [0, 0]


def test_a_message_hides_no_case_that_newly_fails_with_it(case, run, tmp_path):
    case("a", "Novel")
    case("b")
    assert run("--update-expected", entries=[{"message": "*Novel*"} | LACKING]).status == 0
    assert listed(tmp_path)[0]["cases"] == ["s/a"]
    case("b", "Novel")
    assert standings(run()) == ["known-failure", "unexpected"]
    case("a", "Other")
    assert "another message" in run().results[0]["reason"]


def test_update_writes_one_entry_for_each_cause(case, run, tmp_path):
    for name, op, y in [("a", "Foo", 1), ("b", "Bar", 1), ("c", "Neg", 2), ("d", "Neg", 3)]:
        case(name, op, y)
    assert run("--update-expected", "--group", "--reason", "Soon.").status == 0
    assert sorted((e["cases"], e["reason"]) for e in listed(tmp_path)) == [
        (["s/a", "s/b"], "Soon."),
        (["s/c", "s/d"], "Soon."),
    ]
    assert run().status == 0
    shutil.rmtree(tmp_path / "s/c")
    assert run().report["stale_entries"] == [{"file": "cpu.json", "case": "s/c"}]
    case("d")
    assert run("--update-expected").status == 0
    assert len(listed(tmp_path)) == 1


def test_a_reason_replaces_none_and_a_file_without_groups_stays_in_schema_1(case, run, tmp_path):
    case("a", y=2)
    case("b", y=2)
    assert (
        run("--update-expected", "--reason", "New.", entries=[{"case": "s/a"} | WRONG]).status == 0
    )
    assert [entry["reason"] for entry in listed(tmp_path)] == ["A real limit.", "New."]
    assert json.loads((tmp_path / "cpu.json").read_text())["schema"] == 1


def test_merged_shards_update_the_file(parity, case, run, tmp_path):
    case("a", y=2)
    case("b", y=3)
    shards = [run("--shard", f"{i}/2").out for i in (1, 2)]
    update = ["--update-expected", "--expected", tmp_path, "--reason", "Soon."]
    assert parity("merge", *shards, "--update-expected").status == 2
    assert parity("merge", shards[0], *update).status == 2
    assert parity("merge", *shards, *update).status == 0
    assert run().status == 0


def test_reports_group_one_message_across_ops(case, run):
    for op in ("Foo", "Bar", "Baz"):
        case(op, op)
    (title,) = (line for line in run().stdout.splitlines() if line.startswith("cpu, "))
    assert title.endswith(": 3 cases")
    assert "Foo" not in title


@pytest.mark.parametrize(
    "entry", [{"type": "f32"}, {"op": "Neg", "error": {"ratio": 2}}, {"cases": 3}]
)
def test_a_broken_group_exits_2(case, run, entry):
    case("a")
    assert run(entries=[entry | WRONG]).status == 2
