"""What the tests of external backends and of the package share."""

import re
import subprocess

import onnx
import pytest
from support import BUILD, ROOT, f32, i64, model_from, write_case

needs_onnxruntime = pytest.mark.skipif(
    not (BUILD / "lib/onnx-parity/onnxruntime_plugin.so").exists(),
    reason="built without ONNX Runtime",
)


def cached(variable):
    """A setting of the build under test."""
    return re.search(rf"^{variable}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


def call(*words, **options):
    __tracebackhide__ = True  # pytest would print the whole environment.
    process = subprocess.run(words, capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stdout[-3000:] + process.stderr[-3000:]
    return process.stdout


def compile_plugin(folder, *flags):
    source = ROOT / "harness/e2e/echo_plugin.c"
    include = f"-I{ROOT}/backends/plugin/include"
    strict_c = ["-x", "c", "-std=c99", "-pedantic", "-Werror", "-Wno-unused-command-line-argument"]
    library = folder / "echo.so"
    compiler = cached("CMAKE_CXX_COMPILER")
    call(compiler, *strict_c, "-shared", "-fPIC", include, *flags, source, "-o", library)
    return library


def three_cases(folder):
    """The test backends return their inputs, and misbehave on the second case alone."""
    model = "g (float[2] x) => (float[2] y) { y = Identity (x) }"
    for name, first in (("a", 1), ("b", 13), ("c", 2)):
        write_case(folder / "cases" / name, model, [f32(first, 5)], [f32(first, 5)])
    return folder / "cases"


def middle_result(run):
    """Checks that a fault has cost one result, and returns that one."""
    before, middle, after = run.results
    assert (before["verdict"], after["verdict"]) == ("pass", "pass")
    assert run.status == 1
    return middle


def int64_case(folder, value=7):
    model = "g (int64[1] x) => (int64[1] y) { y = Identity (x) }"
    return write_case(folder / "ints", model, [i64(value)], [i64(value)])


def external_data_case(folder):
    model = model_from("g (float[2] x) => (float[2] y) { y = Add (x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(f32(10, 20), "w"))
    case = write_case(folder / "case", model, [f32(1, 2)], [f32(11, 22)])
    onnx.save(model, case / "model.onnx", save_as_external_data=True, size_threshold=0)
    return case


def every_kind_of_value(folder):
    """A text case whose outputs are its inputs. The JSON lists those out of the graph's order."""
    values = {
        "string[3]": '{"type": "string", "shape": [3], "values": ["é", "", "a\\u0000b"]}',
        "int4[3]": '{"type": "int4", "shape": [3], "values": [-8, 7, -1]}',
        "uint2[5]": '{"type": "uint2", "shape": [5], "values": [0, 1, 2, 3, 1]}',
        "float4e2m1[3]": '{"type": "float4e2m1", "shape": [3], "values": [-6, 0.5, 3]}',
        "bfloat16": '{"type": "bfloat16", "shape": [], "values": [1.5]}',
        "bool[2,0]": '{"type": "bool", "shape": [2, 0], "values": []}',
        "seq(int8[1])": '[{"type": "int8", "shape": [1], "values": [-3]}]',
        "seq(int16[1])": "[]",
        "optional(double[1])": "null",
        "optional(uint64)": '{"type": "uint64", "shape": [], "values": [18446744073709551615]}',
    }

    def ports(letter):
        return ", ".join(f"{kind} {letter}{i}" for i, kind in enumerate(values))

    def data(letter):
        entries = [f'"{letter}{i}": {value}' for i, value in enumerate(values.values())]
        return "{" + ", ".join(reversed(entries)) + "}"

    nodes = "\n".join(f"y{i} = Identity (x{i})" for i in range(len(values)))
    case = folder / "suite/kinds"
    case.mkdir(parents=True)
    (case / "model.onnxtxt").write_text(
        f'<ir_version: 13, opset_import: ["": 25]> g ({ports("x")}) => ({ports("y")}) {{{nodes}}}'
    )
    (folder / "expected/suite").mkdir(parents=True)
    (folder / "expected/suite/kinds.json").write_text(
        f'{{"schema": 1, "data_sets": [{{"inputs": {data("x")}, "outputs": {data("y")}}}]}}',
        encoding="utf-8",
    )
    return case
