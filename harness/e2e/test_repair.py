"""`compare --repair`, the names that it proposes, and the measures for a classifier."""

import numpy as np
import onnx
import pytest
from decoder_support import with_weights
from external_support import needs_onnxruntime
from onnxruntime.quantization import QuantFormat, quantize_dynamic, quantize_static
from onnxruntime.transformers.onnx_model import OnnxModel
from support import model_from

pytestmark = needs_onnxruntime

ROWS = np.random.default_rng(0).uniform(-1, 1, (64, 32)).astype(np.float32)


class Calibration:
    def __init__(self):
        self.feeds = [{"x": ROWS}]

    def get_next(self):
        return self.feeds.pop() if self.feeds else None


def static(form):
    return lambda a, b, kept: quantize_static(a, b, Calibration(), form, nodes_to_exclude=kept)


def float16(a, b, kept):
    model = OnnxModel(onnx.load(a))
    model.convert_float_to_float16(use_symbolic_shape_infer=False, node_block_list=kept)
    model.save_model_to_file(str(b))


CONVERTERS = {
    "dynamic": lambda a, b, kept: quantize_dynamic(a, b, nodes_to_exclude=kept, reduce_range=True),
    "qdq": static(QuantFormat.QDQ),
    "qoperator": static(QuantFormat.QOperator),
}


@pytest.fixture
def classifier(tmp_path):
    """One unit is a hundred times the others, and the next layer hardly reads it."""
    random = np.random.default_rng(1)
    wide, narrow = random.normal(size=(2, 32, 32)) / 32**0.5
    wide[:, 0] *= 100
    narrow[0] /= 100
    text = """g (float[n, 32] x) => (float[n, 8] y) {
      [first] a = MatMul (x, w1)  [wide] b = MatMul (a, w2)  [narrow] c = MatMul (b, w3)
      [act] d = Tanh (c)  [last] y = MatMul (d, w4)
    }"""
    onnx.save(with_weights(text, w1=(32, 32), w2=wide, w3=narrow, w4=(32, 8)), tmp_path / "a.onnx")
    np.savez(tmp_path / "rows.npz", x=ROWS)
    return tmp_path / "a.onnx"


@pytest.mark.parametrize("form", CONVERTERS)
def test_the_repair_and_the_converter_both_meet_the_threshold(parity, classifier, tmp_path, form):
    flags = ["--input=rows.npz", "--min-sqnr=20", "--backend=onnxruntime"]
    CONVERTERS[form](classifier, tmp_path / "b.onnx", [])
    run = parity("compare", classifier, "b.onnx", *flags, "--repair=mended.onnx")
    comparison = run.result["comparison"]
    repair = comparison["repair"]
    assert (run.status, repair["works"]) == (1, True)
    assert repair["sqnr_before"] < 20 < repair["sqnr"]
    assert repair["bytes_before"] < repair["bytes"] == (tmp_path / "mended.onnx").stat().st_size
    onnx.checker.check_model(tmp_path / "mended.onnx", full_check=True)
    assert parity("compare", classifier, "mended.onnx", *flags).status == 0

    kept = [node["name"] for node in comparison["proposal"]["nodes"]]
    assert "wide" in kept
    assert set(kept) < {node.name for node in onnx.load(classifier).graph.node}
    CONVERTERS[form](classifier, tmp_path / "again.onnx", kept)
    assert parity("compare", classifier, "again.onnx", *flags).status == 0


def test_an_overflow_in_float16_is_repaired(parity, tmp_path):
    text = """g (float[4, 64] x) => (float[4, 64] y) <float gain = {1000}> {
      [scale] big = Mul (x, gain)  [square] s = Mul (big, big)  [root] r = Sqrt (s)
      [shrink] y = Div (r, gain)
    }"""
    onnx.save(model_from(text), tmp_path / "a.onnx")
    float16(tmp_path / "a.onnx", tmp_path / "b.onnx", [])
    run = parity("compare", "a.onnx", "b.onnx", "--repair=mended.onnx")
    assert run.result["comparison"]["repair"]["works"]
    kinds = {weight.data_type for weight in onnx.load(tmp_path / "mended.onnx").graph.initializer}
    assert onnx.TensorProto.FLOAT16 in kinds


def test_layers_are_ranked_by_their_effect(parity, classifier, tmp_path):
    CONVERTERS["qdq"](classifier, tmp_path / "b.onnx", [])
    layers = parity("compare", classifier, "b.onnx", "--input=rows.npz").result["comparison"]
    effects = [float(it["effect_sqnr"]) for it in layers["layers"] if it["state"] == "lossy"]
    assert len(effects) > 3
    assert effects == sorted(effects)


def test_nothing_is_written_where_precision_does_not_help(parity, classifier, tmp_path):
    other = onnx.load(classifier)
    other.graph.node[3].op_type = "Sigmoid"
    onnx.save(other, tmp_path / "b.onnx")
    run = parity("compare", classifier, "b.onnx", "--repair=mended.onnx")
    assert "no repair is written" in run.stdout
    assert not (tmp_path / "mended.onnx").exists()
    assert parity("compare", classifier, "b.onnx", "--repair=b.onnx").status == 2


def test_top_labels_are_counted_over_all_data_sets(parity, tmp_path):
    for name, bias in (("a", 0.0), ("b", 0.25)):
        text = (
            f"g (float[n, 2] x) => (float[n, 2] y) <float[2] b = {{0, {bias}}}> {{y = Add(x, b)}}"
        )
        onnx.save(model_from(text), tmp_path / f"{name}.onnx")
    np.savez(tmp_path / "one.npz", x=np.float32([[1, 0.9]]))
    np.savez(tmp_path / "three.npz", x=np.float32([[1, 0], [0, 1], [2, 0]]))
    flags = ["a.onnx", "b.onnx", "--input=one.npz", "--input=three.npz", "--no-variations"]
    run = parity("compare", *flags, "--min-top-label=0.75")
    assert run.status == 0
    assert "the same top label in 3 of 4 rows" in run.stdout
    assert "misses --min-top-label=0.8" in parity("compare", *flags, "--min-top-label=0.8").stdout


def test_a_cosine_does_not_pass_a_single_number(parity, tmp_path):
    for name, gain in (("a", 1), ("b", 5)):
        text = f"g (float[1] x) => (float[1] y) <float k = {{{gain}}}> {{ y = Mul (x, k) }}"
        onnx.save(model_from(text), tmp_path / f"{name}.onnx")
    assert parity("compare", "a.onnx", "b.onnx", "--min-cosine=0.99", "--no-variations").status == 1
