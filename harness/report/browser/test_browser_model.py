"""The model view of report.html in headless Chromium, on real runs of `compare` and `triage`."""

import json

import chromium
import numpy as np
import onnx
import pytest
from decoder_support import plain_decoder
from onnx import TensorProto, helper, numpy_helper
from report_support import NODE
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select
from support import Parity, model_from

pytestmark = pytest.mark.skipif(not chromium.is_installed(), reason=chromium.MISSING)

CHOSEN = ".box[aria-current]"
FAULT = "/net/layer.1/mlp/Mul"
MOST_BOXES = 120
SPOILED_COLUMN = 5
BUGGY_RELU = """
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from reference_backend import Prepared

class Relu(OpRun):
    def _run(self, x):
        return (abs(x),)

def prepare(model, device):
    prepared = Prepared(model)
    prepared.evaluator = ReferenceEvaluator(model, new_ops=[Relu])
    return prepared
"""


def chain(names, spoiled=None):
    """Each node scales the last one's result. The one at `spoiled` gets one column wrong."""
    right = np.full(8, -1, np.float32)
    wrong = np.where(np.arange(8) == SPOILED_COLUMN, 2 * right, right)
    nodes = [
        helper.make_node(
            "Mul", [f"t{i}", "wrong" if i == spoiled else "right"], [f"t{i + 1}"], name
        )
        for i, name in enumerate(names)
    ]
    x, y = (
        helper.make_tensor_value_info(f"t{i}", TensorProto.FLOAT, [4, 8]) for i in (0, len(names))
    )
    weights = [numpy_helper.from_array(right, "right"), numpy_helper.from_array(wrong, "wrong")]
    graph = helper.make_graph(nodes, "chain", [x], [y], weights)
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])


def compare(parity, names, spoiled):
    onnx.save(chain(names), parity.folder / "a.onnx")
    onnx.save(chain(names, spoiled), parity.folder / "b.onnx")
    return parity("compare", "a.onnx", "b.onnx")


@pytest.fixture(scope="module")
def layered(tmp_path_factory):
    names = [
        f"/net/layer.{layer}/{part}/{name}"
        for layer in range(3)
        for part in ("attention", "mlp")
        for name in ("Scale", "Mul")
    ]
    return compare(Parity(tmp_path_factory.mktemp("layered")), names, names.index(FAULT))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return compare(Parity(tmp_path_factory.mktemp("large")), [""] * 5000, 3333)


def headings(page):
    return [text.get_property("textContent") for text in page.all(".box .heading, .tab text")]


def box(page, title):
    """The box or the frame's tab whose title starts so."""
    return next(g for g in page.all(".graph [role=button]") if g.accessible_name.startswith(title))


def level(element):
    return element.get_attribute("class").split("level-")[1]


def is_in_sight(page, element):
    inner, outer = element.rect, page.one(".viewport").rect
    return all(
        outer[start] <= inner[start] <= outer[start] + outer[size] - inner[size]
        for start, size in (("x", "width"), ("y", "height"))
    )


def test_it_opens_on_the_node_at_fault_with_the_other_scopes_folded(page, layered):
    page.open(layered)
    page.one("nav [href='#model']").click()
    assert page.one(".chosen h2").text.startswith(f"{FAULT} (Mul)")
    expected = ["▸ layer.0", "▾ layer.1", "▸ attention", "▾ mlp", "Mul", "Mul", "▸ layer.2"]
    assert headings(page) == expected
    assert page.one(CHOSEN).accessible_name.endswith("at fault")
    assert len(page.all(".edge[marker-end]")) == 4


def test_a_folded_scope_shows_its_worst_own_or_total_error(page, layered):
    page.open(layered, "model")
    worst = level(page.one(CHOSEN))
    page.one(".tab").click()
    assert [level(g) for g in page.all(".box")] == ["0", worst, "0"]
    Select(page.one("[name=error]")).select_by_value("total")
    assert [level(g) for g in page.all(".box")] == ["0", worst, worst]
    assert worst == "8"


def test_the_heat_map_points_at_the_wrong_column(page, layered):
    page.open(layered, "model")
    cells = page.one(".heat .cells").rect
    wrong = page.all(".heat .cells path:not(.level-0)")
    columns = {round(8 * (path.rect["x"] - cells["x"]) / cells["width"]) for path in wrong}
    assert columns == {SPOILED_COLUMN}
    assert f", {SPOILED_COLUMN}]: " in page.one(".reading").text
    assert {"axis 0", "axis 1"} <= set(page.texts(".heat text"))
    want, got = (page.one(f".values .{side}").get_attribute("d") for side in ("want", "got"))
    assert want != got

    pointer = ActionChains(page.browser).scroll_to_element(page.one(".reading"))
    corner = (5 - cells["width"] / 2, 5 - cells["height"] / 2)
    pointer.move_to_element_with_offset(page.one(".heat .cells"), *corner).perform()
    assert page.one(".reading").text == "[0, 0]: exact"


def test_a_click_along_the_depth_chooses_a_node_and_the_address_keeps_it(page, layered):
    page.open(layered, "model")
    chart = page.one(".depth")
    right_end = chart.rect["width"] / 2 - 20
    ActionChains(page.browser).move_to_element_with_offset(chart, right_end, 0).click().perform()
    page.browser.refresh()
    assert page.one(".chosen h2").text == "/net/layer.2/mlp/Mul (Mul)"
    assert is_in_sight(page, page.one(CHOSEN))


def test_the_keyboard_alone_steps_searches_and_opens(page, layered):
    page.open(layered, "model")
    page.tab_to("Error along the depth")
    page.press(Keys.HOME, Keys.RIGHT)
    assert page.one(".chosen h2").text == "/net/layer.0/attention/Mul (Mul)"
    page.tab_to("Find a node")
    page.press("layer.2 mlp scale", Keys.ENTER)
    assert page.one(".chosen h2").text == "/net/layer.2/mlp/Scale (Mul)"
    page.tab_to("Fold all")
    page.press(Keys.ENTER)
    page.tab_to("net/layer.0")
    page.press(Keys.ENTER, Keys.TAB, Keys.ENTER, Keys.TAB, Keys.SPACE)
    assert page.one(".chosen h2").text == "/net/layer.0/attention/Scale (Mul)"


def test_the_graph_zooms_and_a_drag_pans_without_choosing(page, layered):
    page.open(layered, "model")
    width = page.one(".graph").rect["width"]
    for _ in range(3):
        page.one("[aria-label='Zoom in']").click()
    assert page.one(".graph").rect["width"] == pytest.approx(width * 1.25**3, abs=1)
    scale = box(page, "/net/layer.1/mlp/Scale")
    ActionChains(page.browser).move_to_element(scale).perform()
    top = page.one(".graph").rect["y"]
    drag = ActionChains(page.browser).click_and_hold().move_by_offset(0, -20)
    drag.move_by_offset(0, -20).release().perform()
    assert page.one(".graph").rect["y"] == pytest.approx(top - 40, abs=2)
    assert page.one(".chosen h2").text.startswith(FAULT)
    page.one(".model .filters > button:nth-of-type(3)").click()
    assert all(is_in_sight(page, g) for g in page.all(".box"))


def test_the_tables_rank_the_fault_first_and_lead_to_it(page, layered):
    page.open(layered)
    sqnr = layered.result["comparison"]["outputs"][0]["closeness"]["sqnr"]
    assert page.texts(".outputs tbody tr > *")[:2] == ["t12", f"{sqnr:.1f} dB"]
    assert page.texts(".layers tbody a")[0] == f"{FAULT} (Mul)"
    assert page.all(".imitated") == []
    second = page.all(".layers tbody a")[1]
    name = second.text
    second.click()
    assert page.one(".chosen h2").text == name


def test_an_imitated_overflow_is_named_and_gets_a_proposal(page, parity):
    text = """g (float[4, 8] x) => (float[4, 8] y) <float k = {1000.0}> {
      [grow] large = Mul(x, k)
      [square] huge = Mul(large, large)
      [root] y = Sqrt(huge)
    }"""
    onnx.save(model_from(text), parity.folder / "a.onnx")
    run = parity("compare", "a.onnx", "--backend", "imitate:f16")
    page.open(run)
    assert page.one(".imitated").text.startswith("The device is imitated.")
    assert page.texts(".faults tbody tr")[0].startswith("square (Mul) ✕overflow")
    assert "square (Mul)" in page.texts(".proposal li")
    page.one(".faults a").click()
    assert level(page.one(CHOSEN)) == "x"
    assert run.result["comparison"]["imitates"] in page.one(".imitated").text
    assert "NaN or ∞" in page.one(".chosen .culprit").text
    assert page.all(".heat .level-x")


def test_a_decoders_divergence_is_plotted_step_by_step(page, parity):
    for name, noise in (("a", 0), ("b", 0.3)):
        onnx.save(plain_decoder(noise=noise), parity.folder / f"{name}.onnx")
    run = parity("compare", "a.onnx", "b.onnx", "--steps=20", "--max-kl=0.001")
    steps = run.result["generation"]["divergences"]
    page.open(run)
    marks = page.all(".divergence .mark")
    assert ["bad" in mark.get_attribute("class") for mark in marks] == [
        step["top_token"] < 1 for step in steps
    ]
    highest = min(range(len(marks)), key=lambda step: marks[step].rect["y"])
    assert steps[highest]["kl"] > 0.8 * max(step["kl"] for step in steps)
    assert page.texts(".steps tbody tr")[0].startswith("0 ")


def test_triage_shows_the_backend_against_the_reference(page, parity):
    text = "g (float[2, 8] x) => (float[2, 8] y) { n = Neg(x) \n r = Relu(n) \n y = Softmax(r) }"
    onnx.save(model_from(text), parity.folder / "net.onnx")
    (parity.folder / "buggy.py").write_text(BUGGY_RELU)
    page.open(parity("triage", "net.onnx", "--backend", "mine=python:buggy"))
    page.one("dd a").click()
    assert page.one(".chosen h2").text.startswith("1 (Relu)")
    assert headings(page) == ["Neg", "Relu", "Softmax"]
    assert page.texts(".values + .legend li") == ["the reference (expected)", "mine"]


def test_names_stay_text(page, parity):
    names = ["__proto__/a", "__proto__/b", "constructor.x", "constructor.y", NODE, "'\"\u202e", "/"]
    page.open(compare(parity, names, names.index(NODE)), "model")
    assert page.one(".chosen h2").text.startswith(NODE)
    assert headings(page)[:2] == ["▸ __proto__", "▸ constructor"]
    page.one("[name=q]").send_keys("'\"", Keys.ENTER)
    assert page.one(".chosen h2").text == "'\"\\u{202e} (Mul)"
    assert page.all("img") == []
    assert len(page.all("script")) == 2


@pytest.mark.parametrize(
    "name_of",
    [
        pytest.param(lambda i: f"/net/layer.{i // 50}/part{i // 10 % 5}/Mul_{i}", id="slashes"),
        pytest.param(lambda i: f"net.blocks.{i // 20}.mul{i}", id="dots"),
        pytest.param(lambda i: "", id="unnamed"),
    ],
)
def test_5000_nodes_are_drawn_a_few_at_a_time(page, parity, large, name_of):
    # Renaming the nodes in the report is much quicker than comparing each form of the model.
    report = large.report
    for position, node in enumerate(report["results"][0]["view"]["nodes"]):
        node["name"] = name_of(position) or node["name"]
    (parity.folder / "renamed.json").write_text(json.dumps(report))
    run = parity("merge", "renamed.json")
    page.open(run, "model")
    assert page.one(CHOSEN).accessible_name.startswith(f"{name_of(3333) or 3333} (Mul)")
    assert is_in_sight(page, page.one(CHOSEN))
    assert len(page.all(".box")) <= 50
    assert len(page.all("main *")) < 1000

    for position in range(100, 5000, 600):
        page.one("[name=q]").clear()
        page.one("[name=q]").send_keys(name_of(position) or str(position), Keys.ENTER)
        assert page.one(".depth").get_attribute("aria-valuenow") == str(position + 1)
        assert is_in_sight(page, page.one(CHOSEN))
        assert len(page.all(".box")) <= MOST_BOXES
    # A chain stays one chain, however it is folded.
    assert len(page.all(".edge[marker-end]")) == len(page.all(".box")) - 1
    page.open(run)
    assert len(page.all(".layers tbody tr")) == 25


def test_a_tangled_graph_says_that_edges_are_left_out(page, parity):
    draw = np.random.default_rng(1).integers
    model = chain([f"s{draw(20)}/s{draw(20)}/n{i}" for i in range(400)])
    for position, node in enumerate(model.graph.node):
        node.op_type = "Max"
        node.input[1] = f"t{draw(position + 1)}"
    onnx.save(model, parity.folder / "a.onnx")
    page.open(parity("compare", "a.onnx", "a.onnx"), "model")
    assert page.one(".model .filters > .note").text.endswith("long edges not drawn")
    assert is_in_sight(page, page.one(CHOSEN))


def test_only_a_page_with_a_view_holds_the_layout_library_and_its_notice(page, parity, layered):
    assert "Copyright (c) Lutz Roeder" in (layered.out / "report.html").read_text()
    run = parity("run", "onnx/node/test_abs", "--backend", "cpu")
    assert "dagre.Graph" not in (run.out / "report.html").read_text()
    page.open(run, "model")
    assert not page.one("nav [href='#model']").is_displayed()
    assert page.one("main .note").text == "This report has no view of such a model."


@pytest.mark.parametrize("view", ["overview", "model", "model?node=1e9&error=none"])
def test_it_fits_a_phone_in_the_dark(page, layered, view):
    chromium.set_screen(page.browser, 360, 700, "dark")
    page.open(layered, view)
    assert FAULT in page.one("main").text
    assert page.browser.execute_script("return document.documentElement.scrollWidth") <= 360
