"""A pass means that each node was computed rightly, however deep or coarse the model is."""

import csv
import json
import os
from pathlib import Path

import jsonschema
import numpy as np
import onnx
import onnxruntime
import planted_fault
import pytest
from compare_support import in_float16, named
from onnx import numpy_helper
from subtle_support import erratic, run_subtle, saved
from support import ROOT, model_from, write_case

RANDOM = np.random.default_rng(0)
DEPTH, WIDTH = 12, 64
X = RANDOM.normal(size=(16, WIDTH)).astype(np.float32)
QUANTISER = """q{i} = QuantizeLinear(n{i}, step, zero)
  in{i} = DequantizeLinear(q{i}, step, zero)"""


def network(form):
    """Rounding takes its outputs a long way in `float16` and `qdq`."""
    layer = f"""n{{i}} = LayerNormalization(x{{before}}, gain)
      {QUANTISER if form == "qdq" else "in{i} = Identity(n{i})"}
      p{{i}} = MatMul(in{{i}}, w{{i}})
      a{{i}} = Tanh(p{{i}})
      x{{i}} = Add(a{{i}}, x{{before}})"""
    layers = "\n".join(layer.format(i=i, before=i - 1 if i else "") for i in range(DEPTH))
    port = f"float[16, {WIDTH}]"
    levels = "<float step = {0.05}, uint8 zero = {128}>" if form == "qdq" else ""
    random = np.random.default_rng(1)
    model = named(
        f"g ({port} x) => ({port} x{DEPTH - 1}) {levels} {{ {layers} }}",
        gain=np.ones(WIDTH),
        **{f"w{i}": random.normal(size=(WIDTH, WIDTH)) / 4 for i in range(DEPTH)},
    )
    return in_float16(model) if form == "float16" else model


def planted(parity, model, node="none", fault="1", *words, command="run", **options):
    onnx.save(model, parity.folder / "m.onnx")
    settings = {"node": node, "fault": fault, **options}
    return parity(
        command,
        "m.onnx",
        f"--backend=b=python:{ROOT}/harness/benchmarks/planted_fault.py",
        *(f"--backend-option=b.{key}={value}" for key, value in settings.items()),
        *words,
    )


def blamed(run):
    return run.status, run.result["verdict"], (run.result["node"] or {}).get("name")


@pytest.mark.parametrize("form, coarsest", [("float32", 2e-5), ("float16", 5e-3), ("qdq", 2e-5)])
@pytest.mark.parametrize("optimize", [0, 1])
def test_a_right_backend_passes_in_a_few_sessions(parity, form, coarsest, optimize):
    result = planted(parity, network(form), optimize=optimize).result
    assert (result["verdict"], result.get("warnings", [])) == ("pass", [])
    assert 0 < result["resolution"] < coarsest
    assert result["tracing"]["nodes"] >= 4 * DEPTH
    assert result["tracing"]["sessions"] <= DEPTH


@pytest.mark.parametrize(
    "form, fault", [("float32", "1.00001"), ("float16", "1.005:float16"), ("qdq", "1.0001")]
)
@pytest.mark.parametrize("node", ["p2", "a6", "n9"])
def test_a_small_fault_in_one_node_is_named(parity, form, fault, node):
    assert blamed(planted(parity, network(form), node, fault)) == (1, "mismatch", node.upper())


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
@pytest.mark.parametrize("command", ["run", "triage"])
def test_pieces_that_are_judged_side_by_side_give_the_same_result(parity, command):
    def findings():
        result = planted(parity, network("float32"), "p5", "1.001", command=command).result
        return [result.get(field) for field in ("node", "message", "tracing", "node_errors")]

    on_all_cores, cores = findings(), os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert findings() == on_all_cores
    finally:
        os.sched_setaffinity(0, cores)
    assert on_all_cores[0]["name"] == "P5"


def test_a_residual_block_with_a_projected_shortcut_is_tied_by_its_groups(parity):
    random = np.random.default_rng(2)
    model = named(
        """g (float[1, 32, 8, 8] x) => (float[1, 32, 8, 8] y) {
          a = Conv<pads = [1, 1, 1, 1]>(x, main)
          b = BatchNormalization(a, gain, shift, shift, gain)
          c = Conv(x, shortcut, shift)
          d = BatchNormalization(c, gain, shift, shift, gain)
          e = Add(b, d)
          y = Relu(e) }""",
        main=random.normal(size=(32, 32, 3, 3)),
        shortcut=random.normal(size=(32, 32, 1, 1)),
        gain=random.uniform(0.5, 1.5, 32),
        shift=random.normal(size=32),
    )
    result = planted(parity, model, optimize=1).result
    assert (result["verdict"], result["tracing"]) == (
        "pass",
        {"nodes": 6, "sessions": 2, "tied": True},
    )


def test_a_fault_as_large_as_the_resolution_is_caught(parity):
    resolution = planted(parity, network("float32")).result["resolution"]
    for node in ("n3", "p3", "a3", "x3"):
        for factor in (1 + resolution, 1 - resolution):
            run = planted(parity, network("float32"), node, str(factor))
            assert blamed(run) == (1, "mismatch", node.upper())


@pytest.mark.parametrize("form, fault", [("float16", "1.02:float16"), ("qdq", "1.02")])
@pytest.mark.parametrize("node, consumer", [("p5", "A5"), ("a5", "X5")])
def test_a_fault_of_a_fusion_is_found_in_the_smallest_piece(parity, form, fault, node, consumer):
    run = planted(parity, network(form), node, fault, fused=1)
    assert (run.status, run.result["verdict"]) == (1, "mismatch")
    assert [piece["name"] for piece in run.result["piece"]] == [node.upper(), consumer]


BRANCH = """g (float[16, 64] x) => (float[16, 64] y) <bool yes = {1}, int64 three = {3}> {
  inner = %s
  q = Round(inner)
  y = Add(q, x)
}"""
BODIES = {
    "if": """If(yes) <then_branch = a () => (float[16, 64] z) { t = Tanh(x) z = Add(t, x) },
                      else_branch = b () => (float[16, 64] e) { e = Neg(x) }>""",
    "loop": """Loop(three, yes, x) <body = a (int64 i, bool go, float[16, 64] s) =>
      (bool on, float[16, 64] z) { on = Identity(go) t = Tanh(s) z = Add(t, s) }>""",
}


@pytest.mark.parametrize("body", BODIES)
def test_a_fault_inside_a_body_is_named(parity, body):
    model = model_from(BRANCH % BODIES[body])
    assert planted(parity, model).status == 0
    run = planted(parity, model, "t", "1.0001")
    assert (run.status, run.result["node"]["op"]) == (1, "Tanh")


def test_a_mask_that_is_ignored_is_a_fault(parity):
    text = """g (float[16, 64] x) => (float[16, 64] y) <float low = {-inf}, float edge = {-0.9}> {
      hides = Less(x, edge)
      masked = Where(hides, low, x)
      y = Softmax(masked)
    }"""
    result = erratic(parity, "run", "no-mask", saved(parity, text)).result
    assert (result["verdict"], result["node"]["op"]) == ("mismatch", "Where")


LOST = """g (float[16, 64] x) => (float[16, 64] y) <float far = {1e7}> {
  raised = Add(x, far)
  y = Sub(raised, far)
}"""


@pytest.mark.parametrize("habit", ["zeros-untraced", "tires"])
def test_traces_do_not_vouch_for_a_run_that_gives_other_bits(parity, habit):
    np.save(parity.folder / "x.npy", X)
    run = erratic(parity, "run", habit, saved(parity, LOST), "--input=x=x.npy", "--repeat=3")
    assert (run.status, run.result["verdict"]) == (1, "unverified")


def test_a_nan_excuses_only_the_elements_that_it_reaches(parity):
    text = """g (float[16, 64] x) => (float[16, 64] y) <float zero = {0}, float two = {2}> {
      root = Sqrt(x)
      doubled = Mul(root, two)
      is_lost = IsNaN(doubled)
      y = Where(is_lost, zero, doubled)
    }"""
    assert run_subtle(parity, text, "--input=x=-1..1").status == 0
    for op in ("Mul", "Where"):
        result = run_subtle(parity, text, "--input=x=-1..1", **{op: "y * 1.01"}).result
        assert (result["verdict"], result["node"]["op"]) == ("mismatch", op)


def test_a_backend_may_go_on_with_what_float16_cannot_show(parity):
    text = """g (float16[16, 64] x) => (float16[16, 64] y) <int64[1] last = {1}> {
      gate = Sigmoid(x)
      active = Mul(x, gate)
      squares = Mul(active, active)
      mean = ReduceMean(squares, last)
      size = Sqrt(mean)
      y = Div(active, size)
    }"""
    x = X.astype(np.float16)
    x[0, :2] = 300, -17.5
    np.save(parity.folder / "x.npy", x)
    words = ["--input=x=x.npy"]
    assert planted(parity, model_from(text), "none", "1", *words, optimize=1).status == 0
    run = planted(parity, model_from(text), "mean", "1.01:float16", *words, optimize=1)
    assert (run.result["verdict"], run.result["node"]["op"]) == ("mismatch", "ReduceMean")


@pytest.mark.parametrize("second", ["x", "c", "y"])
def test_an_output_that_belongs_to_no_piece_is_compared(parity, second):
    text = f"""g (float[2] x) => (float[2] y, float[2] {second}) <float[2] c = {{1, 2}}> {{
      s = Add(x, c)
      y = Tanh(s)
    }}"""
    result = erratic(parity, "run", "zero-second", saved(parity, text)).result
    assert (result["verdict"], result["cause"]) == ("mismatch", "value")


@pytest.mark.parametrize("fault", ["y", "y * 0"])
def test_a_right_body_does_not_vouch_for_a_loop_that_rounding_takes_over(parity, fault):
    text = """g (float[32] x) => (float[32] y) <int64 trips = {40}, bool yes = {1}, float k = {4}> {
      start = Neg(x)
      y = Loop(trips, yes, start) <body = a (int64 i, bool go, float[32] s) =>
        (bool on, float[32] z) { on = Identity(go) t = Sin(s) z = Mul(t, k) }>
    }"""
    assert run_subtle(parity, text, Loop=fault).result["verdict"] == "unverified"


def test_a_node_that_is_lost_to_rounding_does_not_spoil_sharp_outputs(parity):
    text = """g (float[16, 64] x) => (float[16, 64] y) <float far = {30}> {
      low = Sub(x, far)
      gate = Sigmoid(low)
      y = Add(gate, x)
    }"""
    assert parity("run", saved(parity, text), "--backend=onnxruntime").status == 0


@pytest.mark.parametrize("fault, verdict", [(1.000005, "pass"), (1.5, "mismatch")])
def test_a_reference_that_is_merely_inexact_does_not_fail_a_right_backend(parity, fault, verdict):
    text = "g (float[16, 64] x) => (float[16, 64] y) { t = Tanh(x) y = Neg(t) }"
    reference = [f"--reference=r=python:{ROOT}/harness/benchmarks/planted_fault.py"]
    reference += ["--backend-option=r.node=t", f"--backend-option=r.fault={fault}"]
    result = parity("run", saved(parity, text), "--backend=cpu", *reference).result
    assert (result["verdict"], "Tanh" in str(result)) == (verdict, True)


def test_a_known_failure_at_one_node_hides_no_worse_one(parity):
    text = """g (float[16, 64] x) => (float[16, 64] y) <float tiny = {1e-12}> {
      t = Tanh(x)
      e = Exp(t)
      faint = Mul(e, tiny)
      y = Add(faint, x)
    }"""
    known = ["--expected", "known"]
    run_subtle(parity, text, *known, "--update-expected", "--reason=Known.", Tanh="y * 1.001")
    assert run_subtle(parity, text, *known, Tanh="y * 1.001").status == 0
    assert run_subtle(parity, text, *known, Tanh="y * 1.001", Exp="y * 0").status == 1


def test_every_report_states_the_resolution(parity):
    run = planted(parity, network("float16"))
    jsonschema.validate(run.report, json.loads((ROOT / "docs/report.schema.json").read_text()))
    assert "Resolution" in run.stdout
    for name in ("summary.md", "junit.xml", "report.html"):
        assert "resolution" in (run.out / name).read_text().lower(), name
    rows = csv.DictReader((run.out / "matrix.csv").read_text().splitlines())
    row = next(row for row in rows if row["op"] == "MatMul")
    assert float(row["resolution"]) == pytest.approx(run.result["resolution"], rel=0.1)


def run_on_device(parity, model, spoilt=None, *words):
    """What a user does with an export: the outputs, and the inner tensors if `spoilt` is given."""
    onnx.save(model, parity.folder / "m.onnx")
    assert parity("export", "m.onnx", "--trace", "--out=export").status == 0
    (traced,) = parity.folder.glob("export/**/traced.onnx")

    device = planted_fault.prepare(onnx.load(traced), "", spoilt or "none", "1.01")
    names = [port.name for port in device.session.get_outputs()]
    for data in traced.parent.glob("test_data_set_*"):
        x = numpy_helper.to_array(onnx.load_tensor(data / "input_0.pb"))
        y, *inner = device.run([x])
        folder = parity.folder / "device" / data.relative_to(parity.folder / "export")
        folder.mkdir(parents=True)
        np.save(folder / "output_0.npy", y)
        if spoilt is not None:
            np.savez(folder / "inner.npz", **dict(zip(names[1:], inner, strict=True)))
    return parity("run", "export", "--backend=b=outputs:device", *words)


def test_saved_outputs_that_could_hide_a_fault_are_unverified(parity):
    run = run_on_device(parity, network("qdq"), None, "--precision=tf32")
    assert (run.status, run.result["verdict"]) == (1, "unverified")
    assert "export --trace" in run.result["message"]


def test_saved_outputs_that_would_show_a_fault_pass(parity):
    run = run_on_device(parity, network("float32"))
    assert (run.status, run.result["verdict"]) == (0, "pass")
    assert run.result["resolution"] < 0.02


def test_saved_inner_tensors_give_a_verdict_on_every_node(parity):
    run = run_on_device(parity, network("qdq"), spoilt="")
    assert (run.status, run.result["verdict"]) == (0, "pass")
    assert run.result["resolution"] < 1e-4


def test_saved_inner_tensors_name_the_wrong_node(parity):
    assert blamed(run_on_device(parity, network("qdq"), "p4")) == (1, "mismatch", "P4")


def test_saturated_products_come_with_their_cure(parity):
    model = model_from("""g (float[16, 64] x) => (float[16, 64] y) {
      q, step, zero = DynamicQuantizeLinear(x)
      whole = MatMulInteger(q, w)
      y = Cast<to = 1>(whole)
    }""")
    weights = RANDOM.integers(-127, 128, (64, 64), np.int8)
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    result = erratic(parity, "run", "saturates", saved(parity, model)).result
    assert (result["verdict"], result["node"]["op"]) == ("mismatch", "MatMulInteger")
    assert "reduce_range=True" in result["message"]


def test_a_bias_that_overflows_a_fused_kernel_comes_with_its_cure(parity):
    model = model_from("""g (float[1, 16, 8, 8] x) => (float[1, 2, 8, 8] y)
    <float step = {0.01}, uint8 zero = {0}, float[2] w_step = {0.01, 1e-7}, int8[2] w_zero = {0, 0},
     int32[2] b = {0, -2147483000}, float[2] b_step = {1e-4, 1e-9}> {
      q = QuantizeLinear(x, step, zero)
      image = DequantizeLinear(q, step, zero)
      filters = DequantizeLinear<axis = 0>(w, w_step, w_zero)
      bias = DequantizeLinear<axis = 0>(b, b_step)
      sums = Conv(image, filters, bias)
      levels = QuantizeLinear(sums, step, zero)
      y = DequantizeLinear(levels, step, zero)
    }""")
    weights = np.full((2, 16, 1, 1), -20, np.int8) * np.int8([-1, 1]).reshape(2, 1, 1, 1)
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    result = planted(parity, model, optimize=1).result
    assert result["verdict"] == "mismatch"
    assert "MinimumRealRange" in result["message"]


@pytest.mark.parametrize("factor, verdict", [(1, "pass"), (1.0005, "mismatch")])
def test_a_float16_product_may_not_lean(parity, factor, verdict):
    a, b = (RANDOM.normal(size=shape).astype(np.float16) for shape in [(64, 2048), (2048, 64)])
    text = (
        "g (float16[64, 2048] a, float16[2048, 64] b) => (float16[64, 64] y) { y = MatMul(a, b) }"
    )
    truth = a.astype(np.float64) @ b.astype(np.float64)
    write_case(parity.folder / "case", text, [a, b], [truth.astype(np.float16)])
    folder = parity.folder / "device" / parity.folder.name / "case/test_data_set_0"
    folder.mkdir(parents=True)
    np.save(folder / "output_0.npy", (truth * factor).astype(np.float16))
    assert parity("run", "case", "--backend=b=outputs:device").result["verdict"] == verdict


@pytest.mark.parametrize("fault, verdict", [("1", "pass"), ("1.003", "mismatch")])
def test_a_product_that_may_round_to_8_bits_is_held_to_the_rounding_it_shows(
    parity, fault, verdict
):
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18, "com.microsoft": 1]>
    g (float[4, 64] x) => (float[4, 64] y) {
      e = Mul(x, emphasis)
      y = com.microsoft.MatMulNBits<K = 64, N = 64, bits = 4, block_size = 32, accuracy_level = 4>
        (e, codes, scales)
    }""")
    weights = {
        "emphasis": np.exp(RANDOM.normal(size=64)).astype(np.float32),
        "codes": RANDOM.integers(0, 256, (64, 2, 16), np.uint8),
        "scales": RANDOM.uniform(0.5, 1, (64, 2)).astype(np.float32),
    }
    model.graph.initializer.extend(numpy_helper.from_array(w, name) for name, w in weights.items())
    assert planted(parity, model, "y", fault).result["verdict"] == verdict


def test_a_stored_deep_case_passes_however_far_rounding_takes_it(parity):
    model = network("qdq")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    (y,) = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"x": X})
    write_case(parity.folder / "case", model, [X], [y])
    run = parity("run", "case", "--backend=cpu", "--backend=vulkan")
    assert [result["verdict"] for result in run.results] == ["pass", "pass"]


@pytest.mark.parametrize(
    "angle, verdict", [("np.nextafter(x[0], np.inf)", "pass"), ("x[0] * 1.00001", "mismatch")]
)
def test_a_fused_kernel_may_recompute_its_input_with_other_last_bits(parity, angle, verdict):
    text = """g (float[16, 64] x) => (float[16, 64] y) <float fifty = {50}, float nine = {9}> {
      scaled = Mul(x, fifty)
      angle = Div(scaled, nine)
      y = Sin(angle)
    }"""
    run = run_subtle(parity, text, Sin=f"np.sin({angle}) if len(graph.node) > 1 else y")
    assert run.result["verdict"] == verdict


@pytest.mark.parametrize("offset, verdict", [("0", "pass"), ("1e-5", "mismatch")])
def test_a_fused_kernel_may_ignore_the_tensors_shown_inside_it(parity, offset, verdict):
    text = """g (float[16, 64] x) => (float[16, 64] y) <float two = {2}, float one = {1}> {
      low = Sub(x, two)
      bent = Tanh(low)
      rest = Add(bent, one)
      y = Abs(rest)
    }"""
    exact = f"np.tanh(inputs['x'].astype(float) - 2) + 1 + {offset}"
    run = run_subtle(parity, text, "--no-variations", Abs=f"{exact} if len(graph.node) > 3 else y")
    assert run.result["verdict"] == verdict


def test_an_exponential_may_flush_just_above_the_least_normal_number(parity, tmp_path):
    x = np.float32([-87.1, 0, 1])
    case = write_case(
        tmp_path / "c", "g (float[3] x) => (float[3] y) { y = Exp(x) }", [x], [np.exp(x)]
    )
    assert run_subtle(parity, case, Exp="np.where(y < 1.7e-38, 0, y)").status == 0


WITHHOLDING = """
import subtle_backend

class Prepared(subtle_backend.Prepared):
    def run(self, inputs, **_):
        values = zip(self.evaluator.output_names, super().run(inputs), strict=True)
        return [None if name == "bent" else value for name, value in values]

def prepare(model, device):
    return Prepared(model)
"""


@pytest.mark.parametrize("faults, verdict", [("{}", "pass"), ('{"Exp": "y * 1.001"}', "mismatch")])
def test_a_tensor_that_the_backend_fuses_away_is_no_fault(parity, tmp_path, faults, verdict):
    (tmp_path / "withholding.py").write_text(WITHHOLDING)
    text = "g (float[8, 8] x) => (float[8, 8] y) { bent = Tanh(x) t = Neg(bent) y = Exp(t) }"
    env = {"PYTHONPATH": str(Path(__file__).parent), "SUBTLE": faults}
    run = parity("run", saved(parity, text), "--backend=python:withholding", env=env)
    assert run.result["verdict"] == verdict
