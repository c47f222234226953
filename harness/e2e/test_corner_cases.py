"""Corners of the spec, and files that real tools write. The values come from ONNX's text."""

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, helper
from support import f32, i64, model_from, write_case

INF = np.inf


def texts(*values):
    return np.array(values, object)


def heads(*values):
    return f32(*values).reshape(1, 1, -1, 1)


def no_rows(*shape):
    return np.zeros((0, *shape), np.float32)


# The opset, the graph, its inputs and its outputs.
CASES = {
    "casts_to_4_and_2_bits_round_to_even": (
        25,
        """g (float[5] x) => (float[5] a, float[5] b, float[5] c) <float half = {0.5}> {
            four = Cast<to = 22>(x)  a = Cast<to = 1>(four)
            eight = Cast<to = 3>(x)  b = Cast<to = 1>(eight)
            size = Abs(x)  small = Mul(size, half)
            two = Cast<to = 25>(small)  c = Cast<to = 1>(two) }""",
        [f32(3.875, -1.75, 2.5, 3.5, 1)],
        [f32(4, -2, 2, 4, 1), f32(3, -1, 2, 3, 1), f32(2, 1, 1, 2, 0)],
    ),
    "a_string_rounds_to_4_bits_as_its_number_does": (
        21,
        "g (string[3] x) => (float[3] y) { four = Cast<to = 22>(x)  y = Cast<to = 1>(four) }",
        [np.array(["3.875", "-1.75", "2.5"], dtype=object)],
        [f32(4, -2, 2)],
    ),
    "unpool_counts_in_the_output_shape": (
        18,
        """g (float[1,2,1] x, int64[1,2,1] i) => (float[1,2,3] y) <int64[3] s = {1, 2, 3}> {
            y = MaxUnpool<kernel_shape = [2], strides = [2]>(x, i, s) }""",
        [f32(7, 8).reshape(1, 2, 1), i64(1, 3).reshape(1, 2, 1)],
        [f32(0, 7, 0, 8, 0, 0).reshape(1, 2, 3)],
    ),
    "aligned_corners_meet": (
        19,
        """g (float[3] x) => (float[4] y) <float[1] s = {1.5}> {
            y = Resize<mode = "linear",
                       coordinate_transformation_mode = "align_corners">(x, , s) }""",
        [f32(0, 3, 6)],
        [f32(0, 2, 4, 6)],
    ),
    "causal_mask_ends_at_the_last_valid_key": (
        24,
        """g (float[1,1,3,1] q, float[1,1,4,1] v, int64[1] n) => (float[1,1,3,1] y) {
            y = Attention<is_causal = 1>(q, v, v, , , , n) }""",
        [heads(0, 0, 0), heads(2, 4, 60, 80), i64(2)],
        [heads(0, 2, 3)],
    ),
    "masked_row_gives_zeros": (
        23,
        """g (float[1,1,2,1] x, float[2,2] m) => (float[1,1,2,1] y) {
            y = Attention(x, x, x, m) }""",
        [heads(1, 5), f32(-INF, -INF, -INF, 0).reshape(2, 2)],
        [heads(0, 5)],
    ),
    "n_gram_weights_follow_the_pool": (
        18,
        """g (int64[4] x) => (float[4] y) {
            y = TfIdfVectorizer<mode = "TFIDF", min_gram_length = 1, max_gram_length = 1,
                max_skip_count = 0, ngram_counts = [0], pool_int64s = [7, 8, 9],
                ngram_indexes = [3, 0, 1], weights = [10.0, 20.0, 30.0]>(x) }""",
        [i64(7, 7, 8, 9)],
        [f32(20, 30, 0, 20)],
    ),
    "zeros_are_quantised_with_scale_1": (
        11,
        "g (float[2] x) => (uint8[2] y, float s, uint8 z) { y, s, z = DynamicQuantizeLinear(x) }",
        [f32(0, 0)],
        [np.zeros(2, np.uint8), np.float32(1), np.uint8(0)],
    ),
    "small_logarithms_keep_their_bits": (
        18,
        """g (float[2] x) => (float[2] y, float[1] z) <float k = {1e9}> {
            p = LogSoftmax(x)  y = Mul(p, k)
            s = ReduceLogSumExp(x)  z = Mul(s, k) }""",
        [f32(0, -20)],
        [f32(-1e9 * np.exp(-20), -2e10), f32(1e9 * np.exp(-20))],
    ),
    "integer_windows_reach_1": (
        17,
        """g (int64 n) => (int32[3] a, int32[3] b) {
            a = BlackmanWindow<output_datatype = 6, periodic = 0>(n)
            b = HammingWindow<output_datatype = 6, periodic = 0>(n) }""",
        [np.int64(3)],
        [np.int32([0, 1, 0])] * 2,
    ),
    "sharp_s_has_no_upper_case": (
        10,
        """g (string[1] x) => (string[1] y) {
            y = StringNormalizer<case_change_action = "UPPER">(x) }""",
        [texts("maße")],
        [texts("MAßE")],
    ),
    "strings_are_joined_and_ranked": (
        18,
        """g (string[2] x, string[2] u) => (string[2] y, string[2] z)
            <int64[2] i = {1, 1}, int64[2,1] j = {0, 1}> {
            y = ScatterElements<reduction = "add">(x, i, u)
            z = ScatterND<reduction = "max">(x, j, u) }""",
        [texts("a", "z"), texts("b", "c")],
        [texts("a", "zbc"), texts("b", "z")],
    ),
    "loop_with_no_trips_has_inferred_rows": (
        18,
        """g (float[3] x, int64 n) => (float[T,3] s, float[T,1,3] t) {
            s, t = Loop<body = b (int64 i, bool k) => (bool k2, r, float[A,B] u) {
                k2 = Identity(k)  r = Neg(x)
                zero = Constant<value_ints = [0]>()  u = Unsqueeze(x, zero) }>(n, "") }""",
        [f32(1, 2, 3), np.int64(0)],
        [no_rows(3), no_rows(1, 3)],
    ),
    "scan_with_no_steps_has_inferred_rows": (
        18,
        """g (float[T,2] x) => (float[T,4] y) {
            y = Scan<num_scan_inputs = 1,
                     body = b (row) => (r) { r = Concat<axis = 0>(row, row) }>(x) }""",
        [no_rows(2)],
        [no_rows(4)],
    ),
    "a_tool_s_own_attribute_is_ignored": (
        18,
        'g (float[1] x) => (float[1] y) { y = Neg<__origin = "line 3">(x) }',
        [f32(1)],
        [f32(-1)],
    ),
    "ops_run_before_their_opsets": (
        9,
        """g (float[2] x) => (float[2] y) <float[2] gain = {3, 3}> {
            n = LayerNormalization<epsilon = 0.0>(x, gain)  y = ThresholdedRelu(n) }""",
        [f32(1, 5)],
        [f32(0, 3)],
    ),
}


@pytest.fixture
def check(parity, tmp_path):
    def passes_on_both(model, inputs, outputs):
        case = write_case(tmp_path / "c", model, inputs, outputs)
        results = parity("run", case, "--backend", "cpu", "--backend", "vulkan").results
        assert [result["message"] for result in results] == ["every output matches"] * 2
        return results[0]

    return passes_on_both


@pytest.mark.parametrize("name", CASES)
def test_a_corner_of_the_spec(check, name):
    opset, graph, inputs, outputs = CASES[name]
    check(model_from(graph, opset), inputs, outputs)


@pytest.mark.parametrize(
    ("node", "attribute", "want"),
    [
        ("Squeeze(x)", "axes", f32(1, 2)),
        ("Transpose(x)", "perm", f32(1, 2).reshape(2, 1, 1)),
        ("MaxPool<kernel_shape = [2]>(x)", "strides", f32(2).reshape(1, 1, 1)),
    ],
)
def test_an_empty_list_is_an_attribute_that_is_not_set(check, node, attribute, want):
    model = model_from(f"g (float[1,1,2] x) => (float[] y) {{ y = {node} }}", 11)
    empty = helper.make_attribute(attribute, [], attr_type=AttributeProto.INTS)
    model.graph.node[0].attribute.append(empty)
    check(model, [f32(1, 2).reshape(1, 1, 2)], [want])


def test_a_graph_that_is_passed_to_a_function_reads_the_caller_s_names(check):
    header = '<domain: "own", opset_import: ["": 18, "own": 1]>'
    model = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["": 18, "own": 1]>
    g (float[1] x, bool c) => (float[1] y) {{
        w = Add(x, x)
        y = own.Outer<given = a () => (float[1] o) {{ o = Neg(x) }}>(c, w)
    }}
    {header} Outer <given> (k, x) => (q) {{ q = own.Inner<taken: graph = @given>(k, x) }}
    {header} Inner <taken> (k, x) => (q) {{
        q = If<then_branch: graph = @taken, else_branch = b () => (float[1] e) {{ e = Abs(x) }}>(k)
    }}""")
    check(model, [f32(3), np.True_], [f32(-3)])


def test_nodes_out_of_order_run_with_a_warning(check):
    graph = """g (float[1] x, bool c) => (float[1] y) {
        y = If<then_branch = a () => (float[1] r) { r = Neg(s)  s = Abs(d) },
               else_branch = b () => (float[1] e) { e = Abs(x) }>(c)
        d = Add(x, x)
    }"""
    assert "out of order" in check(graph, [f32(3), np.True_], [f32(-6)])["warnings"][0]
