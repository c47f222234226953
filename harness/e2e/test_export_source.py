"""A model against the function that it was exported from."""

import sys

import numpy as np
import pytest
from external_support import needs_onnxruntime
from support import PROGRAM, ROOT, model_from

pytestmark = needs_onnxruntime

X = np.random.default_rng(0).uniform(-1, 1, (2, 8)).astype(np.float32)
CHAIN = """g (float[n, 8] x) => (float[n, 8] y) <float k = {{{gain}}}, float big = {{{big}}}> {{
  [squash] t = Tanh (x)  [scale] s = {op} (t, k)  [wave] w = Sin (s)  [shift] y = Add (w, big)
}}"""


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "python"), *sys.path])
    monkeypatch.setenv("ONNX_PARITY_PROGRAM", str(PROGRAM))
    import onnx_parity

    return onnx_parity


def chain(gain=2, op="Mul", big=1):
    return model_from(CHAIN.format(gain=gain, op=op, big=big))


def source(x, big=1):
    return np.sin(2 * np.tanh(x)) + np.float32(big)


INNER = {
    "squashed": np.tanh(X),
    "only there": X.T * 3,
    "scaled": 2 * np.tanh(X),
    "waved": np.sin(2 * np.tanh(X)),
}


@pytest.mark.parametrize("inputs", [X, {"x": X}, None])
def test_a_right_model_passes(api, inputs):
    api.assert_parity(chain(), inputs, expected=source)


@pytest.mark.parametrize(
    ("model", "big"), [(chain(2.001), 1), (chain(op="Sub"), 1), (chain(2.001, big=1e6), 1e6)]
)
def test_inner_tensors_name_the_node(api, tmp_path, model, big):
    options = {"inner": INNER, "out": tmp_path}
    (result,) = api.run(
        model, backends="vulkan", inputs=X, expected=source(X, big), **options
    ).results
    assert (result.cause, result.node.name) == ("export", "scale")
    assert result.data["departure"]["tensor"] == "scaled"
    assert ("the outputs do not show it" in result.message) == (big > 1)


def test_right_inner_tensors_raise_no_alarm(api):
    api.assert_parity(chain(), X, expected=source(X), inner=INNER)


@pytest.mark.parametrize(
    ("function", "where"),
    [
        (lambda x: source(x) * (2 if len(x) > 40 else 1), "at x=67x8"),
        (lambda x: source(np.clip(x, -3, 0.99 * 3)), " in -"),
    ],
)
def test_the_function_is_called_on_other_inputs(api, function, where):
    api.assert_parity(chain(), X, expected=function, no_variations=True)
    with pytest.raises(api.ParityError, match="the fault is the export's") as caught:
        api.assert_parity(chain(), X, expected=function)
    assert where in str(caught.value)


def test_inputs_that_the_function_refuses_are_left_out(api):
    api.assert_parity(chain(), X, expected=lambda x: source(x.reshape(2, 8)))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--inner=i.npz"], "with its first inputs"), (["--input=x.npz", "--inner=i.npz"], "i.npz")],
)
def test_a_bad_inner_file_exits_2(parity, tmp_path, flags, cause):
    (tmp_path / "m.onnx").write_bytes(chain().SerializeToString())
    np.savez(tmp_path / "x.npz", x=X)
    run = parity("run", "m.onnx", *flags)
    assert run.status == 2
    assert cause in run.stderr
