"""report.html in headless Chromium."""

import json

import chromium
import pytest
from report_support import BACKEND, NODE, OP, run_awkward_names
from selenium.webdriver import Keys
from selenium.webdriver.support.ui import Select
from support import Parity

pytestmark = pytest.mark.skipif(not chromium.is_installed(), reason=chromium.MISSING)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return run_awkward_names(Parity(tmp_path_factory.mktemp("awkward")))


def rewritten(parity, report):
    (parity.folder / "edited.json").write_text(json.dumps(report))
    return parity("merge", "edited.json")


def test_it_opens_on_the_answer(page, awkward):
    page.open(awkward)
    assert "4 of 6 results unexpected" in page.one("h1").text
    assert page.texts(".numbers tbody th") == [BACKEND, "autodiff-cpu"]
    gist = f"y has wrong values, at node {NODE} (Neg): y[2]: got -3, want 7.5 (float32)"
    assert f"✕value Neg on {BACKEND}: 1 case {gist}" in page.texts("summary")
    assert page.texts(".results td")[-1] == f"{BACKEND}: rtol 0.01, atol 1e-7: {NODE}"


def test_the_matrix_filters_and_leads_to_a_failure_whose_node_stays_text(page, awkward):
    page.open(awkward, "matrix")
    assert page.texts(".matrix thead th") == [
        "op",
        BACKEND,
        "autodiff-cpu",
        "autodiff-cpu gradient",
    ]
    assert len(page.all(".matrix tbody tr")) > 200
    Select(page.one("[name=state]")).select_by_value("problem")
    assert page.texts(".matrix tbody th") == [OP, "Neg"]
    page.one("[name=q]").send_keys("neg")
    page.browser.refresh()
    page.one("button.opener").click()
    assert page.texts(".matrix tbody th") == ["Neg", "float32, opset 13"]

    page.one(".variant a").click()
    page.one(".results a").click()
    assert page.one(".message").text == f"y has wrong values, at node {NODE} (Neg)"
    assert page.texts(".beside tbody tr > *")[:4] == ["[2]", "-3", "7.5", "10.5"]
    counts = page.texts("[open] .histogram span")
    assert (counts[:3], counts[-6:-3]) == (["exact", "", "2"], ["≤ 1000×", "", "1"])
    assert f"again: {page.one('.command code').get_property('textContent')}\n" in awkward.stdout
    assert "\\u{1b}[2J\\u{a}" in page.one("h1").text
    assert page.all("img") == []
    assert len(page.all("script")) == 2
    assert page.browser.title.endswith("onnx-parity")


def test_the_keyboard_alone_finds_and_opens_a_case(page, awkward):
    page.open(awkward)
    page.tab_to("Results")
    page.press(Keys.ENTER)
    page.one("[name=q]")
    page.tab_to("Search")
    page.press("abs")
    assert page.texts(".results tbody th") == ["s/right", "s/right"]
    page.tab_to("s/right")
    page.press(Keys.ENTER)
    page.one("dl")
    assert page.one("h1").text == "s/right"
    page.tab_to("autodiff-cpu")
    page.press(Keys.ENTER)
    assert len(page.all("details[open]")) == 2


def test_backends_show_agreement_and_storage(page, parity):
    narrow = "onnx/pytorch-operator/test_operator_add_broadcast"
    run = parity("run", narrow, "onnx/node/test_abs", "--backend", "cpu", "--backend", "vulkan")
    page.open(run, "backends")
    rows = page.texts("tbody tr")
    assert rows[0] == "cpu – ✕1 differ 1 agree"
    assert run.report["backends"][1]["driver"] in rows[3]
    assert "int64 int64 ◐int32, narrowed" in rows


def test_the_plot_places_zero_and_infinity_around_the_tolerance(page, parity, awkward):
    errors = [
        {"node": {"name": NODE, "op": "Neg"}, "own": own, "inherited": own}
        for own in (0, 1e-9, 1, 50, "inf")
    ]
    report = awkward.report
    report["results"][0]["node_errors"] = errors
    page.open(rewritten(parity, report))
    points = page.one(".plot polyline").get_attribute("points").split()
    heights = [float(point.split(",")[1]) for point in points]
    assert heights == sorted(set(heights), reverse=True)
    assert heights[2] == float(page.one(".plot .limit").get_attribute("y1"))
    assert len(page.all(".plot .mark.bad")) == 2


def test_a_long_list_comes_a_page_at_a_time(page, parity):
    results = [{"case": f"c{i:03}", "backend": "b", "verdict": "pass"} for i in range(150)]
    page.open(rewritten(parity, {"schema": 1, "results": results}), "results")
    assert len(page.all(".results tbody tr")) == 100
    page.one(".more").click()
    assert page.all(".results tbody th")[149].text == "c149"
    assert not page.one(".more").is_displayed()


@pytest.mark.parametrize("view", ["overview", "matrix", "results", "backends", "case?id=s/novel"])
def test_each_view_fits_a_phone_in_the_dark(page, awkward, view):
    chromium.set_screen(page.browser, 360, 700, "dark")
    page.open(awkward, view)
    assert page.one("h1").is_displayed()
    assert page.browser.execute_script("return document.documentElement.scrollWidth") <= 360
    assert page.one("body").value_of_css_property("background-color") == "rgba(18, 22, 28, 1)"
