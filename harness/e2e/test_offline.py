"""`list`, `export`, and outputs that were made elsewhere."""

import json
import shutil

import numpy as np
import onnx
import pytest
from external_support import every_kind_of_value, external_data_case
from onnx import numpy_helper
from support import f32, i64, model_from, write_case

NEG = "g (float[2] x) => (float[2] y) { y = Neg(x) }"
ABS = "g (int64[1] x) => (int64[1] y) { y = Abs(x) }"
SAVED = ("--backend", "phone=outputs:results")


@pytest.fixture
def suite(parity, tmp_path):
    write_case(tmp_path / "s/neg", NEG, [f32(1, 2)], [f32(-1, -2)])
    write_case(tmp_path / "s/abs", model_from(ABS, 13), [i64(-7)], [i64(7)])
    assert parity("export", "s", "--out", "exported").status == 0


def save(folder, array, name="output_0.npy"):
    file = folder / "test_data_set_0" / name
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.suffix == ".npy":
        np.save(file, array)
    else:
        onnx.save_tensor(numpy_helper.from_array(array), file)


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ([], "s/abs s/neg"),
        (["--op", "Neg"], "s/neg"),
        (["--op", "Neg", "--op", "Abs", "--type", "int64"], "s/abs"),
        (["--opset", "13"], "s/abs"),
        (["--opset", "14..20"], "s/neg"),
        (["--shard", "2/2"], "s/neg"),
    ],
)
def test_list_chooses_cases(parity, suite, options, ids):
    assert parity("list", "s", *options).stdout.split() == ids.split()


@pytest.mark.parametrize("option", ["--op=neg", "--type=f32", "--type=bool", "--opset=x"])
def test_a_choice_that_fits_nothing_exits_2(parity, suite, option):
    assert parity("list", "s", option).status == 2


@pytest.mark.parametrize("cases", ["s", "exported"])
@pytest.mark.parametrize("name", ["output_0.npy", "output_0.pb"])
def test_saved_outputs_are_judged(parity, suite, tmp_path, cases, name):
    save(tmp_path / "results/s/neg", f32(-1, -2), name)
    save(tmp_path / "results/s/abs", i64(-7), name)
    assert [r["verdict"] for r in parity("run", cases, *SAVED).results] == ["mismatch", "pass"]


@pytest.mark.parametrize("folder", ["empty", "exported", "copy", "."])
def test_neither_a_missing_output_nor_an_expected_one_is_a_pass(parity, suite, tmp_path, folder):
    (tmp_path / "empty").mkdir()
    shutil.copytree(tmp_path / "exported", tmp_path / "copy")
    run = parity("run", "s", "--backend", f"phone=outputs:{folder}")
    assert run.status == 1
    assert {(r["verdict"], r["message"][:18]) for r in run.results} == {
        ("error", "there is no result")
    }


@pytest.mark.parametrize("other", ["output_1.npy", "output_0.pb"])
def test_a_file_too_many_is_an_error(parity, suite, tmp_path, other):
    for name in ("output_0.npy", other):
        save(tmp_path / "results/s/neg", f32(-1, -2), name)
    assert parity("run", "s/neg", *SAVED).result["verdict"] == "error"


def test_the_runtime_describes_itself_and_what_it_lacks(parity, suite, tmp_path):
    save(tmp_path / "results/s/abs", np.array([7], np.int32))
    assert parity("run", "s/abs", *SAVED).result["cause"] == "dtype"
    about = {"name": "tiny", "version": "2", "storage": {"int64": "int32"}}
    (tmp_path / "results/backend.json").write_text(json.dumps(about))
    (tmp_path / "results/s/neg").mkdir()
    (tmp_path / "results/s/neg/unsupported.txt").write_text("no Neg\n")
    run = parity("run", "s", *SAVED)
    assert [r["verdict"] for r in run.results] == ["pass", "unsupported"]
    assert run.report["backends"][0]["driver"] == "tiny 2"


@pytest.mark.parametrize(("sign", "verdict"), [(-1, "pass"), (1, "mismatch")])
def test_a_bare_model_goes_with_its_seeded_inputs(parity, tmp_path, sign, verdict):
    (tmp_path / "nets").mkdir()
    onnx.save(model_from(NEG.replace("[2]", "[n]")), tmp_path / "nets/neg.onnx")
    assert parity("export", "nets/neg.onnx", "--dim", "n=5", "--out", "results").status == 0
    inputs = list(tmp_path.glob("results/**/input_0.pb"))
    assert len(inputs) == 2
    for file in inputs:
        x = numpy_helper.to_array(onnx.load_tensor(file))
        np.save(file.with_name("output_0.npy"), sign * x)
    assert parity("run", "results", *SAVED).result["verdict"] == verdict
    assert parity("run", "nets/neg.onnx", "--dim", "n=5", *SAVED).result["verdict"] == verdict
    assert (
        "give the --dim" in parity("run", "nets/neg.onnx", "--dim", "n=4", *SAVED).result["message"]
    )
    assert parity("export", "nets/neg.onnx", "--out", "results").status == 2


@pytest.mark.parametrize("make", [every_kind_of_value, external_data_case])
def test_an_export_is_a_whole_case(parity, tmp_path, make):
    case = make(tmp_path)
    for _ in range(2):
        assert parity("export", case, "--out", "exported").status == 0
    shutil.rmtree(case)
    assert parity("run", "exported", "--backend", "cpu").result["verdict"] == "pass"


def test_results_in_the_exported_folder_are_never_held_against_themselves(parity, suite, tmp_path):
    save(tmp_path / "exported/s/abs", i64(9), "output_0.pb")
    save(tmp_path / "exported/s/neg", f32(9, 9), "output_0.npy")
    shutil.copytree(tmp_path / "exported", tmp_path / "results")
    for folder in ("results", "exported"):
        run = parity("run", "exported", "--backend", f"phone=outputs:{folder}")
        assert [result["verdict"] for result in run.results] == ["invalid", "mismatch"]
    assert [result["verdict"] for result in parity("run", "s", *SAVED).results] == ["mismatch"] * 2


def test_two_folders_that_fit_one_case_are_an_error(parity, suite, tmp_path):
    for folder in ("s/neg", f"{tmp_path.name}/s/neg"):
        save(tmp_path / "results" / folder, f32(-1, -2))
    assert "either of" in parity("run", "s/neg", *SAVED).result["message"]


@pytest.mark.parametrize(("name", "text"), [("export.json", '{"mine": 1}'), ("error.txt", "Oh.")])
def test_export_overwrites_nothing_of_the_users(parity, suite, tmp_path, name, text):
    (tmp_path / "exported/s/neg" / name).write_text(text)
    assert parity("export", "s", "--out", "exported").status == 2
    assert (tmp_path / "exported/s/neg" / name).read_text() == text


@pytest.mark.parametrize(("result", "verdict"), [(f32(-1, -2), "pass"), (f32(-1, 2), "mismatch")])
def test_a_bare_model_with_given_outputs_judges_saved_ones(parity, tmp_path, result, verdict):
    onnx.save(model_from(NEG), tmp_path / "m.onnx")
    np.savez(tmp_path / "data.npz", x=f32(1, 2), y=f32(-1, -2))
    assert parity("export", "m.onnx", "--input", "data.npz", "--out", "exported").status == 0
    (model,) = (tmp_path / "exported").rglob("model.onnx")
    save(tmp_path / "results" / model.parent.relative_to(tmp_path / "exported"), result)
    assert parity("run", "m.onnx", "--input", "data.npz", *SAVED).result["verdict"] == verdict


def test_export_says_when_it_leaves_given_outputs_behind(parity, tmp_path):
    two = "g (float[2] x) => (float[2] y, float[2] z) { y = Neg(x) z = Abs(x) }"
    onnx.save(model_from(two), tmp_path / "m.onnx")
    np.savez(tmp_path / "data.npz", x=f32(1, 2), y=f32(-1, -2))
    run = parity("export", "m.onnx", "--input", "data.npz", "--out", "exported")
    assert "no expected outputs in the export" in run.stderr
