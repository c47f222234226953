"""`plugin:PATH`, on a plugin that misbehaves to order."""

import signal

import pytest
from external_support import (
    cached,
    call,
    compile_plugin,
    every_kind_of_value,
    int64_case,
    middle_result,
    three_cases,
)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compile_plugin(tmp_path_factory.mktemp("plugin"))


@pytest.fixture
def echo(parity, library):
    def run(cases, fault, *more):
        backend = ["--backend", f"echo=plugin:{library}", "--backend-option", f"echo.fault={fault}"]
        return parity("run", cases, *backend, "--jobs", 1, *more)

    return run


def test_every_kind_of_value_crosses_the_interface(echo, tmp_path):
    result = echo(every_kind_of_value(tmp_path), "").result
    assert (result["verdict"], result["parity"], result["placement"]) == ("pass", "agree", None)


@pytest.mark.parametrize(
    ("fault", "verdict", "words"),
    [
        ("unsupported", "unsupported", "not today"),
        ("failed", "error", "not today"),
        ("exit", "crash", "exited with status 0"),
        ("wild_data", "crash", "signal 11"),
        ("no_outputs", "error", "gave 0 outputs"),
        ("extra_output", "error", "gave 2 outputs"),
        ("null_value", "error", "a value is null"),
        ("null_data", "error", "data is null"),
        ("null_shape", "error", "shape is null"),
        ("short_data", "error", "data_size is 7"),
        ("huge_rank", "error", "past the limit"),
        ("huge_shape", "error", "past the limit"),
        ("large_shape", "error", "data_size is 8"),
        ("negative_shape", "error", "negative dimension"),
        ("unknown_type", "error", "257 is not"),
        ("unknown_kind", "error", "0 is not a kind"),
        ("unknown_status", "error", "returned 7"),
        ("small_struct", "error", "struct_size is 8"),
        ("long_strings", "error", "run past data_size"),
        ("cycle", "error", "nest more than"),
        ("other_type", "mismatch", "got type int32, want float32"),
        ("nothing", "mismatch", "got nothing"),
    ],
)
def test_a_fault_costs_one_result(echo, tmp_path, monkeypatch, fault, verdict, words):
    # The wild pointer is the plugin's, so it is no finding of AddressSanitizer's.
    monkeypatch.setenv("ASAN_OPTIONS", "handle_segv=0", prepend=":")
    result = middle_result(echo(three_cases(tmp_path), fault))
    assert result["verdict"] == verdict
    assert words in result["message"]


@pytest.mark.parametrize(
    ("fault", "verdict", "number"), [("abort", "crash", signal.SIGABRT), ("hang", "timeout", None)]
)
def test_the_report_keeps_the_signal_and_stderr(echo, tmp_path, fault, verdict, number):
    result = middle_result(echo(three_cases(tmp_path), fault, "--timeout", 3))
    assert (result["verdict"], result.get("signal")) == (verdict, number)
    assert "last words" in result["stderr"]


def test_a_plugin_may_name_the_node(echo, tmp_path):
    result = middle_result(echo(three_cases(tmp_path), "failed"))
    assert result["node"] == {"name": "first", "op": "Identity"}


def test_a_plugin_that_writes_to_an_input_fails_though_its_outputs_are_right(echo, tmp_path):
    result = echo(three_cases(tmp_path) / "b", "overwrite_input_later").result
    assert (result["verdict"], result["cause"]) == ("mismatch", "writes-input")


def test_a_plugin_cannot_spoil_the_inputs_of_the_next_backend(echo, tmp_path):
    run = echo(three_cases(tmp_path) / "b", "overwrite_input", "--backend", "autodiff-cpu")
    assert [result["verdict"] for result in run.results] == ["mismatch", "pass"]


@pytest.mark.parametrize(
    ("fault", "value", "flags", "verdict", "cause"),
    [
        ("declared_i32", 7, [], "pass", None),
        ("declared_i32", 7, ["--strict-dtypes"], "mismatch", "storage-dtype"),
        ("declared_i32", 2**32 + 7, [], "mismatch", "narrowing"),
        ("undeclared_i32", 7, [], "mismatch", "dtype"),
    ],
)
def test_storage_must_be_declared(echo, tmp_path, fault, value, flags, verdict, cause):
    result = echo(int64_case(tmp_path, value), fault, *flags).result
    assert (result["verdict"], result["cause"]) == (verdict, cause)


def test_a_model_comes_as_bytes_and_folder_and_as_a_path_if_it_has_one(echo, tmp_path):
    binary = int64_case(tmp_path)
    model = binary / "model.onnx"
    assert (
        echo(binary, "show_model").result["message"] == f"{model}|{binary}|{model.stat().st_size}"
    )
    text = every_kind_of_value(tmp_path)
    assert echo(text, "show_model").result["message"].startswith(f"|{text}|")


@pytest.mark.parametrize(
    ("fault", "flags", "cause"),
    [
        ("refuse_to_start", [], "no licence"),
        ("abort_at_start", [], "signal 6"),
        ("declared_float", [], "int64 cannot be stored as float32"),
        ("software", ["--require-gpu"], "Echo is a software device"),
        ("", ["--backend-option", "echo.speed=9"], 'no option "speed"'),
    ],
)
def test_a_plugin_that_cannot_start_exits_2(echo, tmp_path, fault, flags, cause):
    run = echo(int64_case(tmp_path), fault, *flags)
    assert run.status == 2
    assert cause in run.stderr


@pytest.mark.parametrize(
    ("flags", "spec", "cause"),
    [
        (
            ["-DVERSION=2"],
            "plugin:echo.so",
            "has plugin version 2, and this program takes version 1",
        ),
        (["-Donnx_parity_plugin=other"], "plugin:echo.so", "does not export onnx_parity_plugin"),
        (["-c"], "plugin:echo.so", "echo.so: only ET_DYN"),
        ([], "plugin:absent.so", '"absent.so" is not a file'),
        ([], "autodiff-plugin:echo.so", "it has no primitives"),
    ],
)
def test_a_library_that_is_not_such_a_plugin_exits_2(parity, tmp_path, flags, spec, cause):
    compile_plugin(tmp_path, *flags)
    run = parity("run", "models/relu", "--backend", spec)
    assert run.status == 2
    assert cause in run.stderr


# What PARITY_PRIMITIVES_PLUGIN and the library of release 0.1.0 make together.
OLD_PRIMITIVES = """
namespace parity { const char* library_version() { return "0.1.0"; } }
struct Entry { const char* version; void (*make)(); };
extern "C" const Entry* onnx_parity_primitives() {
  static const Entry entry{parity::library_version(), [] { __builtin_trap(); }};
  return &entry;
}
"""


def test_the_primitives_of_an_earlier_release_are_refused(parity, tmp_path):
    (tmp_path / "old.cpp").write_text(OLD_PRIMITIVES)
    call(cached("CMAKE_CXX_COMPILER"), "-shared", "-fPIC", "old.cpp", "-o", "old.so", cwd=tmp_path)
    run = parity("run", "models/relu", "--backend", "autodiff-plugin:old.so")
    assert run.status == 2
    version = parity("--version").stdout.strip()
    assert f"was built against onnx-parity 0.1.0, and this is {version}" in run.stderr


def test_a_plugin_declares_its_precision(echo, tmp_path):
    case = int64_case(tmp_path)
    assert echo(case, "claims_tf32").report["backends"][0]["precision"] == "tf32"
    assert echo(case, "claims_tf32", "--precision=f32").report["backends"][0]["precision"] == "f32"
    refused = echo(case, "claims_half")
    assert (refused.status, 'precision "half" is not' in refused.stderr) == (2, True)
