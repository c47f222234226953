"""What ONNX's own cases for opsets 28 and 29 leave out. Its evaluator or NumPy gives the values."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from support import f32, i64, write_case

BLOCKS = {
    **{"q1_0": (128, 18), "q2_0": (64, 18), "q4_0": (32, 18), "q4_1": (32, 20)},
    **{"q5_0": (32, 22), "q5_1": (32, 24), "q8_0": (32, 34), "q8_1": (32, 36)},
    **{"q2_k": (256, 84), "q3_k": (256, 110), "q4_k": (256, 144), "q5_k": (256, 176)},
    **{"q6_k": (256, 210), "q8_k": (256, 292), "iq1_s": (256, 50), "iq1_m": (256, 56)},
    **{"iq2_xxs": (256, 66), "iq2_xs": (256, 74), "iq2_s": (256, 82), "iq3_xxs": (256, 98)},
    **{"iq3_s": (256, 110), "iq4_nl": (32, 18), "iq4_xs": (256, 136), "tq1_0": (256, 54)},
    **{"tq2_0": (256, 66), "mxfp4": (32, 17), "nvfp4": (64, 36)},
}


def write_node(folder, op, inputs, outputs=None, **attributes):
    def ports(role, arrays):
        return [
            helper.make_tensor_value_info(
                f"{role}{i}", helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
            )
            for i, array in enumerate(arrays)
        ]

    feeds = {f"x{i}": array for i, array in enumerate(inputs)}
    node = helper.make_node(op, list(feeds), ["y0"], **attributes)
    with np.errstate(all="ignore"):
        outputs = outputs or ReferenceEvaluator(node).run(None, feeds)
    graph = helper.make_graph([node], "g", ports("x", inputs), ports("y", outputs))
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 29)])
    write_case(folder, model, inputs, outputs)


def assert_all_pass(parity, *options):
    run = parity("run", "cases", "--backend", "cpu", "--backend", "vulkan", *options)
    assert {result["verdict"] for result in run.results} == {"pass"}, run.stdout
    assert run.status == 0


def test_every_gguf_format_decodes_random_blocks(parity, tmp_path):
    random = np.random.default_rng(0)
    for name, (elements, size) in BLOCKS.items():
        # Enough blocks to reach nearly every row of the largest codebook.
        blocks = random.integers(0, 256, (256, size), np.uint8)
        # A Vulkan device may flush the subnormal products of a tiny scale.
        if name == "mxfp4":
            blocks[:, 0] |= 2
        if name == "q8_k":
            blocks[:, 3] |= 1
        shape = [2, 128 * elements]
        folder = tmp_path / "cases" / name
        write_node(folder, "DequantizePacked", [blocks.ravel()], format=f"gguf:{name}", shape=shape)
    assert_all_pass(parity, "--rtol", 0, "--atol", 0)


def test_codes_are_packed_and_unpacked_with_32_bit_storage(parity, tmp_path):
    random = np.random.default_rng(0)
    layouts = [{"bits": bits} for bits in (1, 3, 7, 8)]
    layouts += [{"radix": r, "group_size": n} for r, n in ((3, 5), (5, 3), (3, 20), (256, 4))]
    for number, layout in enumerate(layouts):
        limit = layout.get("radix") or 2 ** layout["bits"]
        codes = random.integers(0, limit, (2, 43, 3)).astype(np.uint8)
        for word in (TensorProto.UINT8, TensorProto.UINT32):
            node = helper.make_node("Pack", ["x"], ["y"], axis=1, output_type=word, **layout)
            (words,) = ReferenceEvaluator(node).run(None, {"x": codes})
            name = tmp_path / "cases" / f"{number}_{word}"
            write_node(name / "pack", "Pack", [codes], [words], axis=1, output_type=word, **layout)
            write_node(name / "unpack", "Unpack", [words, np.array(43)], [codes], axis=1, **layout)
    assert_all_pass(parity)


def test_a_scattered_mean_survives_a_sum_that_overflows(parity, tmp_path):
    top = 2**31 - 1
    rows = {
        "int8": ([127, -128, 1], [127, 126, -127], [126, -128, 1]),
        "int32": ([top, -top, 1], [top, top - 1, -top + 1], [top - 1, -top, 1]),
        "uint32": ([2 * top, 3, 1], [2 * top, 2 * top, 4], [2 * top, 3, 1]),
        "float32": ([3e38, 1, 1], [3e38, 3e38, 2], [3e38, 1.5, 1]),
    }
    for name, (data, updates, want) in rows.items():
        data, updates, want = (np.array(values, name) for values in (data, updates, want))
        inputs = [data, i64(0, 0, 1), updates]
        write_node(tmp_path / "cases" / name, "ScatterElements", inputs, [want], reduction="mean")
    assert_all_pass(parity)


def test_a_real_signal_may_leave_out_its_last_axis(parity, tmp_path):
    signal = np.random.default_rng(0).normal(size=(2, 8)).astype(np.float32)
    bins = np.fft.rfft(signal.reshape(2, 2, 4))
    want = np.stack([bins.real, bins.imag], -1).astype(np.float32)
    write_node(tmp_path / "cases/stft", "STFT", [signal, np.array(4), f32(1, 1, 1, 1)], [want])
    assert_all_pass(parity)


@pytest.mark.parametrize("kind", [ml_dtypes.float6_e2m3fn, ml_dtypes.float6_e3m2fn])
def test_every_float6_value_is_read_from_both_encodings(parity, tmp_path, kind):
    # 63 of them end in the middle of a byte.
    bits = np.arange(1, 64, dtype=np.uint8)
    values = bits.view(kind)
    for name in ("raw", "typed"):
        write_node(tmp_path / "cases" / name, "Cast", [values], [values.astype(np.float32)], to=1)
    typed = numpy_helper.from_array(values)
    typed.ClearField("raw_data")
    typed.int32_data.extend(bits.tolist())
    onnx.save_tensor(typed, tmp_path / "cases/typed/test_data_set_0/input_0.pb")
    between = np.linspace(-40, 40, 641, dtype=np.float32)
    write_node(tmp_path / "cases/to", "Cast", [between], [between.astype(kind)], to=typed.data_type)
    assert_all_pass(parity, "--rtol", 0, "--atol", 0)
