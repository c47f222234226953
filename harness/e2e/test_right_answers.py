"""Where ONNX allows several answers, each of them passes and no other does."""

import numpy as np
import pytest
from support import f32, i64, write_case

TOP = """g (float[3, 2] x) => (float[2, 2] v, int64[2, 2] i) <int64[1] k = {2}> {
    v, i = TopK<axis = 0, sorted = %d>(x, k)
}"""
DROP = """g (float[200] x) => (float[200] y, bool[200] mask) <float r = {0.25}, bool on = {1}> {
    y, mask = Dropout<seed = 3>(x, r, on)
}"""


@pytest.mark.parametrize(
    ("is_sorted", "values", "indices", "verdict"),
    [
        (0, [9, 8, 5, 7], [1, 0, 2, 2], "pass"),
        (0, [5, 8, 9, 7], [2, 0, 1, 2], "pass"),
        (1, [5, 8, 9, 7], [2, 0, 1, 2], "mismatch"),
        (0, [5, 8, 9, 7], [1, 0, 2, 2], "mismatch"),  # The pairs are torn apart.
        (0, [8, 9, 5, 7], [0, 1, 2, 2], "mismatch"),  # They have moved across lines.
        (0, [9, 8, 9, 7], [1, 0, 1, 2], "mismatch"),
        (0, [9, 8, 1, 7], [1, 0, 0, 2], "mismatch"),
    ],
)
def test_an_unsorted_top_k_may_come_in_any_order(
    parity, tmp_path, is_sorted, values, indices, verdict
):
    x = f32(1, 8, 9, 2, 5, 7).reshape(3, 2)
    outputs = [f32(*values).reshape(2, 2), i64(*indices).reshape(2, 2)]
    case = write_case(tmp_path / "c", TOP % is_sorted, [x], outputs)
    assert parity("run", case, "--backend", "cpu").result["verdict"] == verdict


@pytest.mark.parametrize(
    ("y", "mask", "verdict"),
    [
        ("x * keep / 0.75", "keep", "pass"),
        ("x * keep", "keep", "mismatch"),
        ("x * keep / 0.75", "np.roll(keep, 1)", "mismatch"),
        ("x / 0.75", "keep | True", "mismatch"),
        ("x * ~keep / 0.75", "~keep", "mismatch"),
    ],
)
def test_a_seeded_dropout_may_draw_any_likely_mask(parity, tmp_path, y, mask, verdict):
    (tmp_path / "dropper.py").write_text(f"""import numpy as np
class Prepared:
    def run(self, inputs):
        x, keep = inputs[0], np.random.default_rng(0).random(200) >= 0.25
        return [np.float32({y}), {mask}]
def prepare(model, device):
    return Prepared()
""")
    x = np.linspace(1, 2, 200, dtype=np.float32)
    keep = np.random.RandomState(3).uniform(size=200) >= 0.25
    case = write_case(tmp_path / "c", DROP, [x], [x * keep / np.float32(0.75), keep])
    result = parity("run", case, "--backend", "python:dropper.py").result
    assert (result["verdict"], result["parity"] == "agree") == (verdict, verdict == "pass")


def test_what_follows_from_a_seeded_dropout_is_random(parity, tmp_path):
    model = """g (float[2] x) => (float[2] y) <bool on = {1}> {
        d = Dropout<seed = 3>(x, , on)
        y = Neg(d)
    }"""
    case = write_case(tmp_path / "c", model, [f32(1, 2)], [f32(0, -4)])
    assert parity("run", case, "--backend", "cpu").result["verdict"] == "unverified"
