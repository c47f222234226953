"""What report.html says of each kind of result, and how one moves about in it."""

import json
from pathlib import Path

import chromium
import numpy as np
import pytest
import support
from compare_support import block, compare, quantised, scale_weight
from selenium.webdriver.support.ui import Select, WebDriverWait
from subtle_support import run_subtle
from support import Parity, f32, write_case

pytestmark = pytest.mark.skipif(not chromium.is_installed(), reason=chromium.MISSING)

NEG = "g (float[n] x) => (float[n] y) { y = Neg(x) }"
CHAIN = "g (float[4, 8] x) => (float[4, 8] y) { t = Tanh(x) u = Neg(t) y = Exp(u) }"
TEST_BACKENDS = {"PYTHONPATH": str(Path(support.__file__).parent)}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return Parity(tmp_path_factory.mktemp("models"))("run", "models", "--backend=cpu")


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    parity = Parity(tmp_path_factory.mktemp("comparison"))
    b = scale_weight(quantised(block(), parity.folder, "QDQ"), "h0_scale", np.float32(32))
    return compare(parity, block(), b, "--min-sqnr", 25)


def edited(parity, results):
    (parity.folder / "edited.json").write_text(json.dumps({"schema": 1, "results": results}))
    return parity("merge", "edited.json")


def facts(page):
    return dict(zip(page.texts("[open] dt"), page.texts("[open] dd"), strict=True))


def wait_for(page, holds):
    WebDriverWait(page.browser, 20, 0.05).until(lambda _: holds())


def test_one_case_comes_before_the_totals_and_explains_its_storage(page, parity):
    page.open(parity("run", "models/add_int", "--backend=vulkan", "--strict-dtypes"))
    assert page.texts("h2") == ["models/add_int", "Totals"]
    assert "Options: --strict-dtypes" in page.one(".headline").text
    shown = facts(page)
    assert "got storage i32, want i64" in shown["Found"]
    assert "only --strict-dtypes fails it" in shown["Why"]
    assert shown["Parity"].startswith("In its values, it agrees")
    assert "Largest error" not in shown


def test_a_wrong_shape_has_no_size_of_error(page, parity, tmp_path):
    case = write_case(tmp_path / "c", NEG, [f32(1, 2)], [f32(-1, -2, -3)])
    page.open(parity("run", case, "--backend=cpu"))
    assert facts(page)["Found"] == "y: got shape [2], want [3]"
    assert "Largest error" not in facts(page)


def test_a_hunt_counts_its_graphs_and_lists_findings_by_op(page, parity, tmp_path):
    (tmp_path / "p.onnxtxt").write_text(f'<ir_version: 9, opset_import: ["": 18]>\n{CHAIN}')
    backend = ["--backend=python:subtle_backend", "--patterns=p.onnxtxt", "--count=6"]
    run = parity("hunt", *backend, env=TEST_BACKENDS | {"SUBTLE": '{"Neg": "-y"}'})
    page.open(run)
    totals = dict(zip(page.texts("thead th"), page.texts(".numbers tbody tr > *"), strict=False))
    assert totals["graphs"] == "6"
    assert {name: int(totals[name]) for name in run.report["hunt"]["outcomes"]} == run.report[
        "hunt"
    ]["outcomes"]
    page.open(run, "matrix?q=neg")
    assert page.texts(".matrix tbody tr")[0].startswith("Neg ✕1 finding")


def test_back_returns_to_the_same_place_with_the_same_things_open(page, models):
    page.open(models, "matrix")
    (opener,) = (it for it in page.all("button.opener") if it.text == "Softmax")
    opener.click()
    link = page.one(".variant a")
    page.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", link)
    place = page.browser.execute_script("return scrollY")
    link.click()
    page.one(".results")
    page.browser.back()
    assert page.one(".variant").is_displayed()
    assert page.browser.execute_script("return scrollY") == place > 0


def test_a_search_for_an_op_finds_that_op(page, models):
    page.open(models, "results?q=Mod")
    with_mod = [it["case"] for it in models.results if "Mod" in it["model"]["ops"]]
    assert page.texts(".results tbody th") == with_mod


def test_the_matrix_is_searched_and_filtered_by_its_type_rows(page, models):
    page.open(models, "matrix?q=add+int64")
    assert all(text.startswith("int64") for text in page.texts(".variant th"))
    assert page.texts(".matrix tbody th")[0] == "Add"
    page.open(models, "matrix")
    Select(page.one("[name=state]")).select_by_value("host")
    assert all("host" in text for text in page.texts(".variant"))
    assert page.all(".variant")


def test_a_host_cell_leads_to_cases_that_show_it(page, models):
    page.open(models, "results?op=Shape&backend=cpu")
    assert all("Shape on host" in text for text in page.texts(".results tbody tr"))
    page.one(".results a").click()
    page.one("dl")
    assert "(on host)" in facts(page)["Ops"]


def test_a_link_to_an_absent_backend_opens_no_other(page, models):
    page.open(models, "case?id=models/add_int&backend=cuda")
    assert "no result for it on cuda" in page.one("main").text
    assert page.all("details[open]") == []
    page.open(models, "results?backend=cuda")
    assert (
        Select(page.one("[name=backend]")).first_selected_option.text == "cuda (not in this report)"
    )


def test_a_group_with_several_reasons_shows_each_with_its_case(page, parity):
    known = {"backend": "b", "verdict": "error", "standing": "known-failure", "message": "no"}
    page.open(edited(parity, [known | {"case": name, "reason": f"Why {name}."} for name in "xyz"]))
    assert page.one(".preview").text == "3 different reasons"
    page.one("summary").click()
    assert page.texts(".results td .note") == [f"Known because: Why {name}." for name in "xyz"]


def test_a_proposal_is_listed(page, comparison):
    page.open(comparison)
    assert page.texts(".proposal li") == ["H0 (MatMul)", "H (Add)"]


def test_errors_of_one_magnitude_still_make_a_pattern(page, parity):
    page.open(
        run_subtle(parity, CHAIN, command="triage", Exp="y + 0.02 + 0.005 * np.arange(8)"), "model"
    )
    page.one(".cells")
    assert len(page.all(".cells path")) >= 7


@pytest.mark.parametrize("view, chart", [("model", ".depth"), ("overview", ".plot")])
def test_a_chart_is_drawn_again_for_a_narrower_window(page, parity, view, chart):
    page.open(run_subtle(parity, CHAIN, command="triage", Neg="1.1 * y"), view)
    assert int(page.one(chart).get_attribute("width")) > 800
    chromium.set_screen(page.browser, 500, 900)
    script = "return Number(document.querySelector(arguments[0]).getAttribute('width'))"
    wait_for(page, lambda: page.browser.execute_script(script, chart) < 500)
    assert len(page.all(f"{chart} .mark.bad")) == 1


def test_a_triage_plots_the_node_at_fault(page, parity):
    page.open(run_subtle(parity, CHAIN, command="triage", Neg="1.1 * y"))
    assert page.one(".message").text == "y has wrong values, at node 1 (Neg)"
    assert "at fault: Neg" in page.texts(".plot text")
    assert len(page.all(".plot .mark")) == 3


def test_a_crash_shows_what_the_backend_printed(page, parity):
    crash = "(print('last words', flush=True), __import__('os').abort())"
    page.open(run_subtle(parity, CHAIN, Neg=crash))
    assert page.one(".message").text.startswith("the backend crashes")
    assert "signal 6" in facts(page)["Why"]
    assert "last words" in page.one("pre").text


def test_a_gradient_shows_whether_it_is_right_or_wrong(page, parity, tmp_path):
    case = write_case(tmp_path / "c", NEG, [f32(1, 2)], [f32(-1, -2)])
    run = parity("run", case, "--backend=autodiff-cpu", "--grad")
    page.open(run)
    assert facts(page)["Gradient"] == "pass: the gradient matches finite differences"
    check = {"message": "dx[0]: got 1, want -1", "node": {"name": "0", "op": "Neg"}}
    page.open(edited(parity, [run.result | {"gradient": "mismatch", "gradient_check": check}]))
    assert page.one(".message").text == "a gradient is wrong, at node 0 (Neg)"
    assert facts(page)["Found"] == check["message"]


def test_a_merged_run_has_a_column_for_each_backend(page, parity):
    cases = ["models/add_int", "onnx/node/test_abs"]
    runs = [parity("run", *cases, f"--backend={name}").out for name in ("cpu", "vulkan")]
    page.open(parity("merge", *runs), "matrix?q=abs")
    assert page.texts(".matrix thead th") == ["op", "cpu", "vulkan"]
    assert page.texts(".matrix tbody tr")[0].count("pass 1/1") == 2
