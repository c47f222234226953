"""Faults that show only at other sizes, on other values or on a later run."""

import re

import numpy as np
import onnx
import pytest
from subtle_support import erratic, run_subtle
from support import write_case
from variation_support import (
    ATTENTION,
    DENSE,
    GROUPED,
    IMAGE,
    MICROSOFT,
    ROWS,
    TOKENS,
    WEIGHTS,
    compared,
    normal,
    on_runtime,
    save,
    spoilt,
)


def sizes(result, name):
    return {each["dims"][name] for each in result["tried"]["sets"]}


@pytest.mark.parametrize(
    ("graph", "statement", "right", "wrong"),
    [
        (DENSE, "y[0][1:] = y[0][:1]", "batch=1", "batch=2"),
        (DENSE, "y[0][64:] = 0", "batch=64", "batch=65"),
        (IMAGE, "y[0][..., -1] += x[0].shape[3] % 2", "w_=16", "w_=17"),
        (IMAGE, "y[0][:, :, 256:] += 1", "h=256", "h=257"),
        (ATTENTION, "y[0] += x[0].shape[1] == 1", "seq=2", "seq=1"),
        (ATTENTION, "y[0] += x[1][0, 0] == 0 or x[1][-1, 0] == 0", "mask=full", "mask=left-padded"),
        (ATTENTION, "y[0] += x[1][-1, -1] == 0", "mask=full", "mask=right-padded"),
    ],
)
def test_a_failure_names_the_smallest_change(parity, graph, statement, right, wrong):
    run = spoilt(parity, graph, statement)
    assert (run.status, run.result["cause"]) == (1, "value")
    assert run.result["trigger"] == {"right": right, "wrong": wrong}
    assert f"when: right at {right}, wrong at {wrong}" in run.stdout


def test_a_fault_that_the_outputs_hide_is_found_at_another_size(parity):
    graph = """(float[batch, 8] x, float[8, 8] m) => (int64[batch, 1] y) {
        a = MatMul(x, m)  y = ArgMax<axis = 1>(a)}"""
    result = run_subtle(parity, "g " + graph, MatMul="y * (1.001 if len(y) > 2 else 1)").result
    assert result["trigger"] == {"right": "batch=2", "wrong": "batch=3"}
    assert result["node"]["op"] == "MatMul"


@pytest.mark.parametrize(
    ("statement", "verdict"),
    [("assert len(x[0]) < 3", "error"), ("len(x[0]) < 3 or os.abort()", "crash")],
)
def test_an_error_or_a_crash_says_at_which_size(parity, statement, verdict):
    result = spoilt(parity, DENSE, statement).result
    assert (result["verdict"], result["trigger"]["wrong"]) == (verdict, "batch=3")
    assert "at batch=3: " in result["message"]


def test_a_size_that_the_backend_does_not_support_is_left_out(parity):
    run = spoilt(parity, DENSE, "if len(x[0]) > 2: raise NotImplementedError('two at most')")
    assert (run.status, sizes(run.result, "batch")) == (0, {1, 2})
    assert "two at most" in run.result["tried"]["notes"][0]


def test_triage_cuts_the_repro_at_the_size_that_fails(parity):
    run = spoilt(parity, DENSE, "y[0][1:] = y[0][:1]", command="triage")
    assert run.result["trigger"]["wrong"] == "batch=2"
    assert onnx.load_tensor(run.out / "repro/test_data_set_0/input_0.pb").dims[0] == 2


def test_a_pass_says_what_it_tried(parity):
    run = on_runtime(parity, IMAGE)
    assert run.status == 0
    assert {1, 2, 3} <= sizes(run.result, "n")
    assert {16, 19, 67} <= sizes(run.result, "h")
    assert run.result["tried"]["sets"][0]["shapes"] == {"x": [1, 2, 16, 16]}
    assert "sizes: h=" in run.stdout
    assert "reached: 2 of 2 nodes, 2 of 2 sides" in run.stdout
    assert "sizes: h=" in (run.out / "summary.md").read_text()


def test_one_flag_turns_it_all_off(parity):
    run = spoilt(parity, DENSE, "y[0][1:] = y[0][:1]", "--no-variations")
    assert (run.status, sizes(run.result, "batch"), run.result["tried"]["runs"]) == (0, {1}, 2)


def test_a_repeated_dim_gives_each_size_and_no_other(parity):
    dims = "--dim=batch=4", "--dim=batch=9"
    assert sizes(on_runtime(parity, DENSE, *dims).result, "batch") == {4, 9}
    result = spoilt(parity, DENSE, "y[0][5:] = 0", *dims).result
    assert result["trigger"] == {"right": "batch=4", "wrong": "batch=9"}


def u_net(depth):
    down = "".join(
        f"d{i + 1} = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(d{i}) " for i in range(depth)
    )
    up = "".join(f'u{i} = Resize(u{i + 1}, "", twice) ' for i in reversed(range(depth)))
    return f"""(float[1, 1, h, w_] d0) => (float[1, 1, h, w_] y)
        {{{down} u{depth} = Tanh(d{depth}) {up} y = Add(u0, d0)}}"""


@pytest.mark.parametrize("depth", [2, 5])
def test_only_the_sizes_that_a_model_takes_are_tried(parity, depth):
    run = on_runtime(parity, u_net(depth))
    heights = sizes(run.result, "h")
    assert run.status == 0
    assert len(heights) > 2
    assert all(height % 2**depth == 0 for height in heights)


def test_two_names_for_one_size_move_together(parity):
    run = on_runtime(
        parity,
        """(float[2, m] a, float[2, n] b) => (float[2, ?] y) {
            c = Concat<axis = 0>(a, b)  t = Tanh(c)  y, z = Split<num_outputs = 2>(t)}""",
    )
    assert run.status == 0
    assert len(sizes(run.result, "m")) > 2
    assert all(each["dims"]["m"] == each["dims"]["n"] for each in run.result["tried"]["sets"])


def test_a_name_that_stands_for_several_axes_stays_small(parity):
    run = on_runtime(parity, "(float[n, n, n, n] x) => (float[n, n, n, n] y) {y = Tanh(x)}")
    assert run.status == 0
    assert max(sizes(run.result, "n")) < 100


def test_dimensions_with_no_name_vary_too(parity):
    result = spoilt(parity, DENSE.replace("batch", "?"), "y[0][1:] = 0").result
    assert result["trigger"]["wrong"] == "(batch)=2"


def test_a_length_stays_within_the_table_of_positions(parity):
    graph = """(float[1, seq, 8] x) => (float[1, seq, 8] y) <int64[1] start = {0}> {
        length = Shape<start = 1, end = 2>(x)  p = Slice(places, start, length)  y = Add(x, p)}"""
    run = on_runtime(parity, graph)
    assert run.status == 0
    assert 19 < max(sizes(run.result, "seq")) <= 40


@pytest.mark.parametrize(
    ("body", "size"),
    [
        ("f = Reshape(x, one_row)  y = Tanh(f)", 1),
        ("f = Reshape(x, four_rows)  y = Tanh(f)", 4),
    ],
)
def test_a_free_dimension_that_has_one_size_is_a_finding(parity, body, size):
    run = on_runtime(parity, ROWS + "{" + body + "}")
    assert (run.status, run.result["doubt"]) == (1, "fixed-size")
    assert f"runs only at batch={size}" in run.result["message"]
    assert on_runtime(parity, ROWS + "{" + body + "}", f"--dim=batch={size}").status == 0


def test_a_window_that_an_attribute_gives_is_passed(parity):
    off_by_one = GROUPED.replace("5000", "5001")
    result = compared(parity, GROUPED, off_by_one, domains=MICROSOFT).result
    assert (result["verdict"], result["node"]["op"]) == (
        "mismatch",
        "com.microsoft.GroupQueryAttention",
    )


def test_a_window_that_is_spelt_out_is_passed(parity):
    graph = """(float[1, seq] x) => (float[1, seq] y)
        <int64 start = {0}, int64 by = {1}, int64 most = {6000}> {
        shape = Shape<start = 1>(x)  length = Squeeze(shape)  at = Range(start, length, by)
        is_near = Less(at, most)  y = Where(is_near, x, zero)}"""
    result = compared(parity, graph, graph.replace("6000", "6001")).result
    assert result["trigger"] == {"right": "seq=6000", "wrong": "seq=6001"}


@pytest.mark.parametrize(
    ("graph", "faults"),
    [
        (
            "(float[4] x) => (float[4] y) <float a = {-30}, float b = {30}> {y = Clip(x, a, b)}",
            {"Clip": "np.maximum(x[0], x[1])"},
        ),
        (
            "(float[2, 4] x) => (float[2, 4] y) {y = Softmax(x)}",
            {"Softmax": "np.exp(x[0]) / np.exp(x[0]).sum(-1, keepdims=True)"},
        ),
        ("(float[4] x) => (float[4] y) {y = Softplus(x)}", {"Softplus": "np.log1p(np.exp(x[0]))"}),
        ("(int64[9] a, int64[9] b) => (int64[9] y) {y = Mul(a, b)}", {"Mul": "np.minimum(*x)"}),
        ("(int32[9] a) => (int32[9] y) <int32 b = {4}> {y = Mod(a, b)}", {"Mod": "np.fmod(*x)"}),
    ],
)
def test_values_reach_what_the_first_ones_do_not(parity, graph, faults):
    assert run_subtle(parity, "g " + graph, "--no-variations", **faults).status == 0
    result = run_subtle(parity, "g " + graph, **faults).result
    assert result["verdict"] == "mismatch"
    assert re.fullmatch(r"[abx,]+=\S+\.\.\S+", result["trigger"]["wrong"])


def branching(condition, more_inputs=""):
    return f"""(float[8] x{more_inputs}) => (float[8] y) {{ {condition}
        y = If(c)<then_branch = t() => (float[8] u) {{u = Neg(x)}},
                  else_branch = e() => (float[8] v) {{v = Sin(x)}}>}}"""


@pytest.mark.parametrize(
    ("condition", "more_inputs"),
    [
        ("m = ReduceMean<keepdims = 0>(x)  c = Greater(m, five)", ""),
        ("a = Abs(x)  m = ReduceMax<keepdims = 0>(a)  s = Mul(m, five)  c = Less(s, step)", ""),
        ("k = Constant<value_int = 77>()  c = Equal(mode, k)", ", int64 mode"),
        ("n = Not(second)  c = And(first, n)", ", bool first, bool second"),
        (
            "m = ReduceMax<keepdims = 0>(x)  d = Mul(m, step)  a = Greater(m, five)"
            "  top = Constant<value_float = 0.11>()  b = Less(d, top)  c = And(a, b)",
            "",
        ),
    ],
)
def test_a_rare_branch_is_taken(parity, condition, more_inputs):
    graph = branching(condition, more_inputs)
    assert compared(parity, graph, graph.replace("Neg", "Abs")).status == 1
    assert on_runtime(parity, graph).result["tried"]["reach"]["branches"] == {
        "reached": 2,
        "total": 2,
    }


def test_a_branch_that_nothing_takes_is_named(parity):
    run = on_runtime(
        parity, branching("t_ = Tanh(x)  m = ReduceMax<keepdims = 0>(t_)  c = Greater(m, five)")
    )
    assert run.status == 0
    assert "never reached: the then branch at node 3 (If)" in run.stdout
    assert run.result["tried"]["reach"]["nodes"] == {"reached": 5, "total": 6}


def test_a_tree_gets_missing_values(parity):
    tree = """(float[n, 1] x) => (float[n, 1] y) { y = ai.onnx.ml.TreeEnsembleRegressor<
        n_targets = 1,
        nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2], nodes_featureids = [0, 0, 0],
        nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"], nodes_values = [0.5, 0.0, 0.0],
        nodes_truenodeids = [1, 0, 0], nodes_falsenodeids = [2, 0, 0],
        nodes_missing_value_tracks_true = [0, 0, 0], target_treeids = [0, 0],
        target_nodeids = [1, 2], target_ids = [0, 0], target_weights = [1.0, 2.0]>(x)}"""
    other_way = tree.replace("true = [0, 0, 0]", "true = [1, 0, 0]")
    result = compared(parity, tree, other_way, domains=', "ai.onnx.ml": 3').result
    assert result["trigger"] == {"right": "NaN=none", "wrong": "NaN=some"}


@pytest.mark.parametrize(
    "body",
    [
        "t = DequantizeLinear(codes, step)  y = Gather(t, ids)",
        "t = Transpose(columns)  y = Gather(t, ids)",
        "t = Cast<to = 1>(codes)  i = Cast<to = 6>(ids)  y = Gather(t, i)",
    ],
)
def test_every_row_of_a_table_is_looked_up(parity, body):
    graph = TOKENS + "{" + body + "}"
    rows = on_runtime(parity, graph).result["tried"]["reach"]["table_rows"]
    assert rows == {"reached": 3000, "total": 3000}
    assert spoilt(parity, graph, "y[0][x[0] == 2017] += 1").status == 1


def test_an_index_that_is_moved_stays_within_its_table(parity):
    graph = TOKENS + "<int64 two = {2}> {i = Add(ids, two)  y = Gather(table, i)}"
    run = on_runtime(parity, graph)
    assert (run.status, run.result["tried"]["reach"]["table_rows"]["total"]) == (0, 2998)


def test_a_conversion_is_tried_on_the_rows_that_it_changed_most(parity):
    graph = "(int64[1, 2] ids) => (float[1, 2, 8] y) {e = Gather(table, ids)  y = Tanh(e)}"
    assert compared(parity, graph, graph.replace("table", "dented")).status == 1


@pytest.mark.parametrize(
    "graph",
    [
        ROWS + "{e = Exp(x)  s = ReduceSum(e, axis_1)  y = Div(e, s)}",
        ROWS + "{a = Add(x, five)  y = Log(a)}",
        ROWS + "{a = Mul(x, five)  i = Cast<to = 3>(a)  y = Cast<to = 1>(i)}",
        "(int32[n] a, int32[n] b) => (int32[n] y) {p = Mul(a, b)  q = Mul(p, p)  y = Mul(q, q)}",
        "(int64[n] a, int64[n] b) => (int64[n] y) <int64 k = {2}> {c = Add(b, k)  y = Div(a, c)}",
    ],
)
def test_wild_values_leave_a_sound_model_passing(parity, graph):
    run = on_runtime(parity, graph, "--backend=vulkan")
    assert [result["verdict"] for result in run.results] == ["pass", "pass"]


def test_a_backend_that_works_in_float16_gets_no_values_that_overflow_it(parity):
    graph = "g (float[4, 64] x, float[64, 8] m) => (float[4, 8] y) {y = MatMul(x, m)}"
    assert run_subtle(parity, graph, claim="f16", MatMul="half(y)").status == 0


@pytest.mark.parametrize(
    ("statement", "sequence"),
    [
        ("y[0] += seen[-1] != seen[0]", ["seed 1", "batch=2"]),
        ("y[0] += seen[-1] < max(seen)", ["batch=3", "seed 1"]),
        ("y[0] += len(seen) > 4", ["seed 1"] * 5),
        ("y[0] += len(seen) == 1", ["seed 1"]),
    ],
)
def test_kept_state_comes_with_the_shortest_sequence(parity, statement, sequence):
    result = spoilt(parity, DENSE, statement).result
    assert (result["cause"], len(result["sequence"])) == ("leaked-state", len(sequence))
    assert result["sequence"][-1] in (sequence[-1], "seed 2")


def test_a_race_is_unrepeatable(parity):
    result = spoilt(parity, DENSE, "y[0] += chance.random() < 0.2").result
    assert (result["verdict"], result["cause"]) == ("mismatch", "unrepeatable")


def test_runs_may_differ_by_rounding(parity):
    graph = ROWS + "{y = MatMul(x, w)}"
    run = spoilt(
        parity,
        graph,
        "y[0][...] = np.nextafter(y[0], np.random.choice(np.float32([-9e9, 9e9]), y[0].shape))",
    )
    assert run.status == 0


def test_a_backend_must_not_write_to_its_inputs(parity):
    result = spoilt(parity, DENSE, "x[0][...] = 0").result
    assert (result["verdict"], result["cause"]) == ("mismatch", "writes-input")
    assert 'input "x"' in result["message"]


def own_data(parity, rows):
    x = normal(rows, 8)
    np.savez(parity.folder / "data.npz", x=x, y=np.tanh(x @ WEIGHTS["w"]))
    return "--input=data.npz"


def test_other_sizes_are_derived_from_the_users_inputs(parity):
    data = own_data(parity, 1)
    passed = on_runtime(parity, DENSE, data).result
    assert (passed["verdict"], passed["tried"]["sets"][0]["name"]) == ("pass", "data.npz")
    assert not any("values" in each for each in passed["tried"]["sets"])
    statement = "y[0][1:] = y[0][:1]"
    assert spoilt(parity, DENSE, statement, data).result["trigger"]["wrong"] == "batch=2"
    assert spoilt(parity, DENSE, statement, data, "--no-variations").status == 0


def test_a_case_folder_with_free_dimensions_is_varied_too(parity):
    x = normal(1, 8)
    write_case(
        parity.folder / "case",
        onnx.load(parity.folder / save(parity, DENSE)),
        [x],
        [np.tanh(x @ WEIGHTS["w"])],
    )
    assert erratic(parity, "run", "do y[0][1:] = 0", "case").result["trigger"]["wrong"] == "batch=2"


MIXING = (
    ROWS
    + "{a = MatMul(x, w)  m = ReduceMean(x)  z = Sub(x, m)  n = ReduceMean(x, axis_1)"
    + "  d = Sub(m, n)  b = Add(a, d)  y = Tanh(b)}"
)


def test_rows_that_a_conversion_mixes_are_named(parity):
    message = compared(parity, DENSE, MIXING).result["message"]
    assert message.startswith("right at batch=1, wrong at batch=2")
    assert "B's rows along batch change each other, and A keeps them apart" in message


def test_rows_that_the_framework_keeps_apart_are_named(parity):
    result = on_runtime(parity, MIXING, own_data(parity, 3)).result
    assert result["verdict"] == "mismatch"
    assert "rows along batch change each other" in result["message"]


def test_a_models_own_mixing_of_rows_is_only_noted(parity):
    run = on_runtime(parity, MIXING)
    assert run.status == 0
    assert "note: the model's rows along batch change each other" in run.stdout


def test_values_past_a_quantisers_range_are_no_fault_of_the_conversion(parity):
    quantised = DENSE.replace(
        "a = MatMul(x, w)",
        "z = Constant<value = int8 {0}>()  q = QuantizeLinear(x, step, z)"
        "  d = DequantizeLinear(q, step, z)  a = MatMul(d, w)",
    )
    assert compared(parity, DENSE, quantised, "--min-sqnr=30").status == 0
