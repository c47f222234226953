"""Known failures and tolerance overrides."""

import json
import shutil

import numpy as np
import pytest
from support import f32, i64, write_case

NEG = "g (float[1] x) => (float[1] y) { y = Neg(x) }"
UNSIZED = {"case": "s/wrong", "verdict": "mismatch", "cause": "value", "reason": "A real limit."}
WRONG = UNSIZED | {"error": {"ratio": 9.9, "largest": 0.01}}
RECORD = ["--update-expected", "--reason", "It is known."]
FIXED, COMPUTED = ["--tolerance", "onnx"], ["--tolerance", "computed"]


@pytest.fixture
def run(parity, tmp_path):
    """Runs s/right, s/wrong and s/novel against the given content of cpu.json."""
    write_case(tmp_path / "s" / "right", NEG, [f32(1)], [f32(-1)])
    write_case(tmp_path / "s" / "wrong", NEG, [f32(1)], [f32(-1.01)])
    write_case(tmp_path / "s" / "novel", NEG.replace("Neg", "Novel"), [f32(1)], [f32(1)])

    def run_with(cases, *more, text=None, **content):
        if text or content:
            (tmp_path / "cpu.json").write_text(text or json.dumps({"schema": 1, **content}))
        return parity("run", cases, "--backend", "cpu", "--expected", tmp_path, *more)

    return run_with


def entries(tmp_path):
    listed = json.loads((tmp_path / "cpu.json").read_text())["known_failures"]
    return {entry["case"]: entry for entry in listed}


def test_a_known_failure_still_runs_and_is_skipped_in_junit(run):
    known = run("s/wrong", known_failures=[WRONG])
    assert (known.status, known.result["verdict"]) == (0, "mismatch")
    assert "<skipped" in (known.out / "junit.xml").read_text()


@pytest.mark.parametrize(
    "change",
    [{"cause": "narrowing"}, {"verdict": "error"}, {"reason": " "}, {"device": "another"}],
)
def test_an_entry_must_match_and_have_a_reason(run, change):
    assert run("s/wrong", known_failures=[WRONG | change]).status == 1


def test_an_entry_for_the_device_comes_first(run):
    listed = [WRONG | {"verdict": "crash"}, WRONG | {"device": "CPU"}]
    assert run("s/wrong", known_failures=listed).status == 0


def test_an_unexpected_pass_fails_the_run(run):
    passed = run("s/right", known_failures=[WRONG | {"case": "s/right"}])
    assert (passed.status, passed.result["verdict"]) == (1, "pass")
    assert "unexpected pass" in passed.stdout


def test_unsupported_needs_an_entry_and_update_writes_its_reason(run, tmp_path):
    assert run("s/novel").status == 1
    assert run("s/novel", "--update-expected").status == 0
    assert "Novel" in entries(tmp_path)["s/novel"]["reason"]
    assert run("s/novel").status == 0


def test_update_leaves_other_reasons_to_a_person(run, tmp_path):
    assert run("s/wrong", "--update-expected", "--tolerance", "onnx").status == 1
    assert entries(tmp_path)["s/wrong"] == WRONG | {
        "error": {"ratio": 9.9, "over": 1, "largest": 0.01},
        "reason": "",
    }


def test_update_drops_passes_and_keeps_what_it_did_not_run(run, tmp_path):
    absent = WRONG | {"case": "t/absent"}
    override = {"case": "s/other", "rtol": 0.5, "atol": 0.25, "reason": "Noise."}
    listed = [WRONG, absent, WRONG | {"case": "s/right"}]
    updated = run("s", "--update-expected", known_failures=listed, tolerances=[override])
    assert updated.status == 0
    assert list(entries(tmp_path)) == ["s/novel", "s/wrong", "t/absent"]
    assert entries(tmp_path)["t/absent"] == absent
    assert "cpu.json lists cases that this run did not find: t/absent." in updated.stderr
    assert json.loads((tmp_path / "cpu.json").read_text())["tolerances"] == [override]


def test_every_report_shows_an_override(run):
    loosened = run("s/wrong", tolerances=[{"case": "s/wrong", "rtol": 0.02, "reason": "Noisy"}])
    assert (loosened.status, loosened.result["verdict"]) == (0, "pass")
    assert "Noisy" in loosened.stdout
    for report in loosened.out.iterdir():
        assert "Noisy" in report.read_text(), report.name


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ({"known_failure": []}, "known_failure"),
        ({"known_failures": [WRONG | {"reasn": ""}]}, "reasn"),
        ({"known_failures": [WRONG | {"verdict": "fail"}]}, "fail"),
        ({"known_failures": [WRONG, WRONG]}, "twice"),
        ({"tolerances": [{"case": "s/wrong", "rtol": 1}]}, "reason"),
        ({"schema": 3}, "schema 3"),
        ({"text": '{"schema": 1,\n]'}, "line 2"),
    ],
)
def test_a_broken_file_exits_2_and_names_the_cause(run, content, named):
    broken = run("s/wrong", **content)
    assert broken.status == 2
    assert "cpu.json" in broken.stderr
    assert named in broken.stderr


def test_a_file_saved_on_windows_reads_the_same(run):
    text = json.dumps({"schema": 1, "known_failures": [WRONG]}, indent=2)
    assert run("s/wrong", text="\ufeff" + text.replace("\n", "\r\n")).status == 0


def test_an_entry_under_a_lengthened_id_holds_when_its_case_runs_alone(run, tmp_path):
    write_case(tmp_path / "v1" / "s" / "neg", NEG, [f32(1)], [f32(5)])
    write_case(tmp_path / "v2" / "s" / "neg", NEG, [f32(1)], [f32(5)])
    listed = [WRONG | {"case": "v1/s/neg", "error": {"ratio": 1200, "largest": 6}}]
    assert run("v1", known_failures=listed).status == 0
    assert run("v2", known_failures=listed).status == 1


def test_an_entry_whose_case_is_gone_fails_the_run_until_it_is_removed(run, parity, tmp_path):
    listed = [WRONG, WRONG | {"case": "s/gone"}]
    assert run("s/wrong", known_failures=listed).status == 0
    stale = run("s", "--filter", "s/wrong")
    assert (stale.status, stale.result["standing"]) == (1, "known-failure")
    assert stale.report["stale_entries"] == [{"file": "cpu.json", "case": "s/gone"}]
    assert "cpu.json lists s/gone, which no longer exists" in stale.stdout
    assert "<error" in (stale.out / "junit.xml").read_text()
    assert parity("merge", stale.out).status == 1
    assert run("s", "--filter", "s/wrong", "--update-expected").status == 0
    assert list(entries(tmp_path)) == ["s/wrong"]


def test_a_numbered_vulkan_device_has_the_known_failures_of_vulkan(parity):
    run = parity("run", "onnx/node/test_dft_inverse", "onnx/simple", "--backend", "vulkan:0")
    assert run.status == 0
    assert "known-failure" in {result["standing"] for result in run.results}


@pytest.mark.parametrize(
    ("model", "x", "slightly", "more", "far"),
    [
        (NEG, f32(1), f32(-1.002), f32(-1.003), f32(-2.5)),
        (NEG, f32(1), f32(-1.002), f32(-1.003), f32(-1.005)),
        # The error at zero has the larger ratio throughout.
        (NEG.replace("[1]", "[2]"), f32(0.01, 900), f32(0, -900), f32(0.005, -900), f32(0, -902)),
        (NEG.replace("float", "int64"), i64(1), i64(-2), i64(-3), i64(-4)),
    ],
)
def test_a_known_failure_may_not_grow_past_twice_its_size(
    run, parity, tmp_path, model, x, slightly, more, far
):
    def run_against(want, *options):
        shutil.rmtree(tmp_path / "s/wrong")
        write_case(tmp_path / "s/wrong", model, [x], [want])
        return run("s/wrong", *options)

    run("s/wrong", known_failures=[UNSIZED])
    before = run_against(slightly, "--update-expected")
    assert (before.status, entries(tmp_path)["s/wrong"]["reason"]) == (0, WRONG["reason"])
    assert run_against(more).status == 0
    after = run_against(far)
    assert (after.status, "has grown" in after.result["reason"]) == (1, True)
    assert parity("changes", before.out, after.out).status == 1
    assert run_against(far, "--update-expected").status == 1
    assert entries(tmp_path)["s/wrong"]["reason"] == ""


def test_an_entry_from_one_rule_says_nothing_about_a_pass_under_the_other(run, tmp_path):
    write_case(tmp_path / "s" / "close", NEG, [f32(1)], [f32(-1.0001)])
    listed = [UNSIZED | {"case": "s/close"}]
    assert run("s/close", *COMPUTED, "--update-expected", known_failures=listed).status == 0
    passed = run("s/close", *FIXED)
    assert (passed.status, passed.result["verdict"]) == (0, "pass")


def test_a_known_failure_hides_no_fault_in_a_later_data_set_or_under_another_rule(run, tmp_path):
    assert run("s/wrong", "--update-expected", known_failures=[WRONG]).status == 0
    write_case(tmp_path / "s/wrong", NEG, [f32(1)], [f32(7)], data_set=1)
    for options in ([], ["--tolerance", "computed"]):
        worse = run("s/wrong", *options)
        assert (worse.status, worse.result["message"][:15]) == (1, "test_data_set_1")


def test_a_wrong_integer_does_not_hide_how_wrong_a_float_is(run, tmp_path):
    model = "g (float[1] x, int64[1] i) => (float[1] y, int64[1] j) { y = Neg(x) j = Neg(i) }"
    for want, options, status in ((-1.002, ["--update-expected"], 0), (-2, [], 1)):
        shutil.rmtree(tmp_path / "s/wrong")
        write_case(tmp_path / "s/wrong", model, [f32(1), i64(1)], [f32(want), i64(50)])
        listed = {"known_failures": [UNSIZED]} if options else {}
        assert run("s/wrong", *options, **listed).status == status


TWO = "g (float[4] x) => (float[4] y, float[?] z) { y = Neg(x) z = Abs(x) }"
X4 = f32(1, 2, 3, 4)


@pytest.mark.parametrize(
    ("known", "worse"),
    [
        ([-X4, X4[:3]], [X4, X4[:3]]),
        ([-X4, X4[:3]], [-X4 * np.float32(1.005), X4[:3]]),
        ([f32(np.nan, -2, -3, -4), X4], [f32(np.nan, 2, 3, 4), X4]),
    ],
)
def test_a_known_shape_or_nan_hides_no_wrong_value(run, parity, tmp_path, known, worse):
    def run_against(want, *options):
        shutil.rmtree(tmp_path / "s/wrong")
        write_case(tmp_path / "s/wrong", TWO, [X4], want)
        return run("s/wrong", *options)

    run("s/wrong", known_failures=[])
    assert run_against(known, "--update-expected", "--reason", "It is known.").status == 0
    before = run_against(known)
    assert before.status == 0
    after = run_against(worse)
    assert (after.status, "has grown" in after.result["reason"]) == (1, True)
    assert parity("changes", before.out, after.out).status == 1


@pytest.fixture
def run_against(run, tmp_path):
    def run_with(x, want, *options, **content):
        shutil.rmtree(tmp_path / "s/wrong")
        write_case(tmp_path / "s/wrong", NEG.replace("[1]", f"[{x.size}]"), [x], [want])
        return run("s/wrong", *options, **content)

    return run_with


@pytest.mark.parametrize("entry", [UNSIZED, UNSIZED | {"error": {"ratio": 9.9}}])
def test_an_entry_with_nothing_to_compare_excuses_no_wrong_value(run, tmp_path, entry):
    unsized = run("s/wrong", *COMPUTED, known_failures=[entry])
    assert (unsized.status, "--update-expected" in unsized.result["reason"]) == (1, True)
    assert run("s/wrong", *COMPUTED, "--update-expected").status == 0
    assert entries(tmp_path)["s/wrong"]["reason"] == UNSIZED["reason"]
    assert run("s/wrong", *COMPUTED).status == 0


def test_a_wrong_shape_needs_no_size_until_a_value_is_wrong_too(run, tmp_path):
    for y, status in ((-X4, 0), (X4, 1)):
        shutil.rmtree(tmp_path / "s/wrong")
        write_case(tmp_path / "s/wrong", TWO, [X4], [y, X4[:3]])
        assert run("s/wrong", known_failures=[UNSIZED | {"cause": "shape"}]).status == status


@pytest.mark.parametrize(("first", "second"), [(FIXED, COMPUTED), (COMPUTED, FIXED)])
def test_growth_shows_across_rules_and_update_records_the_new_rule(
    run_against, tmp_path, first, second
):
    assert run_against(f32(1), f32(-1.1), *first, *RECORD).status == 0
    assert run_against(f32(1), f32(-1.3), *second).status == 1
    assert run_against(f32(1), f32(-1.1), *second).status == 0
    assert run_against(f32(1), f32(-1.1), *second, "--update-expected").status == 0
    entry = entries(tmp_path)["s/wrong"]
    assert ("tolerance" in entry, entry["reason"]) == (second is COMPUTED, "It is known.")


@pytest.mark.parametrize("rule", [FIXED, COMPUTED])
def test_one_wrong_element_excuses_no_tensor_that_is_as_wrong_throughout(run_against, rule):
    x = f32(0, -1, -1, -1, -1, -1)
    ones = np.ones(6, np.float32)
    assert run_against(x, ones, *rule, *RECORD).status == 0
    assert run_against(0 * x, ones, *rule).status == 1


def test_elements_that_slip_barely_over_their_bound_are_no_growth(run_against):
    x = f32(1, 900, 900, 900)
    assert run_against(x, f32(-1.0011, -900, -900, -900), *FIXED, *RECORD).status == 0
    assert run_against(x, f32(-1.0011, -901, -901, -901), *FIXED).status == 0


def test_update_records_a_failure_that_has_shrunk(run_against):
    assert run_against(f32(1), f32(-1.3), *RECORD).status == 0
    assert run_against(f32(1), f32(-1.1), "--update-expected").status == 0
    assert run_against(f32(1), f32(-1.3)).status == 1


def test_wider_storage_cures_a_refusal_whatever_its_reason_says(parity, tmp_path):
    options = ["onnx/node/test_bitcast_float64_to_int64", "--backend=vulkan", "--expected=known"]
    assert parity("run", *options, *RECORD).status == 0
    wide = ["--backend-option=vulkan.int64=i64", "--backend-option=vulkan.float64=f64"]
    cured = parity("run", *options, *wide)
    assert (cured.status, cured.result["verdict"]) == (0, "pass")
    assert parity("triage", *options).result["needs"] == ["int64", "float64"]


def test_an_override_is_shown_whatever_its_reason_says(run):
    override = {"case": "s/wrong", "rtol": 0.02, "reason": "The command line sets it."}
    listed = run("s/wrong", tolerances=[override])
    assert override["reason"] in (listed.out / "summary.md").read_text()
    given = run("s/wrong", "--rtol", 0.02, tolerances=[])
    assert "Tolerance overrides" not in (given.out / "summary.md").read_text()
