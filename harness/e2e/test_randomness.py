"""Only what a random op reaches goes uncompared."""

import onnx
import pytest
from support import f32, write_case

HEADER = '<ir_version: 9, opset_import: ["": 18, "own": 1]>'
FUNCTIONS = "".join(
    f'<domain: "own", opset_import: ["": 18]>\n{text}\n'
    for text in (
        "Drop (v, trains) => (w) { w = Dropout(v, , trains) }",
        "Both (v) => (noise, w) { noise = RandomUniformLike(v)\n w = Identity(v) }",
        """Pick (v) => (w) { p = Sigmoid(v)\n b = Bernoulli(p)\n n = NonZero(b)
            w = Cast<to = 1>(n) }""",
    )
)
BRANCHES = """then_branch = a () => (float[2] r) { r = RandomUniformLike(x) },
    else_branch = b () => (float[2] s) { s = Identity(x) }"""


@pytest.fixture
def verdict(parity, tmp_path):
    """With the parity, where x is [1, 2] and y is expected to be `want`."""

    def verdict_of(nodes, want):
        constants = "<bool no = {0}, bool yes = {1}, int64[1] first = {0}>"
        graph = f"g (float[2] x) => (float[n] y) {constants} {{ {nodes} }}"
        model = onnx.parser.parse_model(f"{HEADER}\n{graph}\n{FUNCTIONS}")
        case = write_case(tmp_path / f"case{len(want)}", model, [f32(1, 2)], [want])
        result = parity("run", case, "--backend", "cpu").result
        return result["verdict"], result["parity"]

    return verdict_of


@pytest.mark.parametrize(
    "nodes",
    [
        "r = RandomUniformLike(x)\n y = Identity(x)",
        "off = Identity(no)\n y = Dropout(x, , off)",
        "y = own.Drop(x, no)",
        "r, y = own.Both(x)",
        f"y = If<{BRANCHES}>(no)",
    ],
)
def test_a_value_that_no_draw_reaches_is_compared(verdict, nodes):
    assert verdict(nodes, f32(100, 200)) == ("mismatch", "agree")


@pytest.mark.parametrize(
    "nodes", ["y = own.Drop(x, yes)", "y, w = own.Both(x)", f"y = If<{BRANCHES}>(yes)"]
)
def test_a_random_value_is_checked_for_its_shape(verdict, nodes):
    assert verdict(nodes, f32(0.5, 0.25)) == ("unverified", None)
    assert verdict(nodes, f32(1, 2, 3)) == ("mismatch", None)


@pytest.mark.parametrize(
    "nodes",
    [
        "y = own.Pick(x)",
        """r = RandomUniform<shape = [1], high = 3.0>()\n end = Cast<to = 7>(r)
        y = Slice(x, first, end)""",
    ],
)
def test_a_random_shape_raises_no_alarm(verdict, nodes):
    assert verdict(nodes, f32(1, 2, 3)) == ("unverified", None)


def test_a_random_output_does_not_excuse_its_neighbour(parity, tmp_path):
    model = "g (float[2] x) => (float[2] r, float[2] y) { r = RandomUniformLike(x)\n y = Neg(x) }"
    for want, verdict in ((f32(-1, -2), "unverified"), (f32(1, 2), "mismatch")):
        case = write_case(tmp_path / verdict, model, [f32(1, 2)], [f32(9, 9), want])
        result = parity("run", case, "--backend", "cpu").result
        assert (result["verdict"], result["parity"]) == (verdict, None)


def test_a_random_data_set_does_not_excuse_another(parity, tmp_path):
    model = "g (float[2] x, bool trains) => (float[2] y) { y = Dropout(x, , trains) }"
    case = write_case(tmp_path / "c", model, [f32(1, 2), True], [f32(9, 9)])
    write_case(case, model, [f32(1, 2), False], [f32(9, 9)], data_set=1)
    result = parity("run", case, "--backend", "cpu").result
    assert result["verdict"] == "mismatch"
    assert result["message"].startswith("test_data_set_1: ")
