"""The archive, and other CMake projects that use the install or fetch the sources."""

import json
import os
import re
import shutil
import sys
import zlib
from pathlib import Path

import pytest
from external_support import cached, call
from support import BUILD, ROOT

TOOLS = Path(cached("CMAKE_COMMAND")).parent
# What every Linux machine has. glibc's parts are the only libraries that the archive leaves out.
GLIBC = re.compile(r"lib(c|dl|m|mvec|pthread|resolv|rt|util)\.so")
ENV = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    "PYTHONDONTWRITEBYTECODE": "1",
    "CXX": cached("CMAKE_CXX_COMPILER"),
    "CC": cached("CMAKE_CXX_COMPILER").replace("g++", "gcc").replace("c++", "cc"),
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    call(TOOLS / "cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    shutil.rmtree(folder / "_CPack_Packages")
    (path,) = folder.glob("*.tar.gz")
    return path


@pytest.fixture(scope="module")
def prefix(archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("somewhere else")
    call("tar", "-xf", archive, "-C", folder, "--strip-components=1")
    return folder


def build_examples(folder, *settings):
    source, build = folder / "source", folder / "build"
    shutil.copytree(ROOT / "backends/examples", source)
    call(TOOLS / "cmake", "-S", source, "-B", build, "-G", "Ninja", *settings, env=ENV)
    call(TOOLS / "cmake", "--build", build, "--parallel", str(os.cpu_count()), env=ENV)
    return build


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    return build_examples(tmp_path_factory.mktemp("examples"), f"-DCMAKE_PREFIX_PATH={prefix}")


def results(out):
    return json.loads((out / "report.json").read_text())["results"]


def check_ctest(build):
    summary = call(TOOLS / "ctest", "--output-on-failure", cwd=build, env=ENV)
    assert re.search("100% tests passed.* out of 4", summary)
    for name, least in (("tiny", 3), ("matmul", 2400), ("reference", 20)):
        verdicts = [result["verdict"] for result in results(build / "onnx-parity" / name)]
        assert verdicts.count("pass") >= least


def test_the_archive_is_small_but_for_onnxruntime(archive, prefix):
    libraries = prefix.glob("lib/onnx-parity/libonnxruntime.so")
    onnxruntime = sum(len(zlib.compress(path.read_bytes())) for path in libraries)
    assert archive.stat().st_size - onnxruntime < 50_000_000


def test_the_archive_needs_nothing_outside_itself_but_glibc(prefix):
    links = [path for path in prefix.rglob("*") if path.is_symlink()]
    assert all(link.resolve(strict=True).is_relative_to(prefix) for link in links)
    files = [*prefix.glob("bin/*"), *prefix.glob("lib/onnx-parity/*.so")]
    headers = call(cached("CMAKE_READELF"), "--dynamic", *files)
    for rpath in re.findall(r"path: \[(.*)\]", headers):
        assert all(folder.startswith("$ORIGIN") for folder in rpath.split(":"))
    listing = call("ldd", *files, env={})
    assert "libonnx.so" in listing
    for line in re.finditer(r"(\S+) => (.*)", listing):
        assert line[2].startswith(str(prefix)) or GLIBC.match(line[1]), line[0]


def test_the_archive_has_a_licence_for_each_library(prefix):
    records = list((Path(sys.prefix) / "conda-meta").glob("*.json"))
    if not records:
        pytest.skip("only conda says which package a library came from")
    shipped = {f"lib/{path.name}" for path in (prefix / "lib/onnx-parity").iterdir()}
    packages = [json.loads(record.read_text()) for record in records]
    owners = [package for package in packages if shipped & set(package["files"])]
    assert len(owners) > 10
    for package in owners:
        name = "gcc-libs" if "GCC-exception" in package["license"] else package["name"]
        name = name.removesuffix("-cpp")  # ONNX Runtime's library is that of its wheel.
        assert any((prefix / "share/doc/onnx-parity/licenses" / name).iterdir())


def test_the_archive_runs_the_suite_with_no_environment(prefix, tmp_path):
    driver = {"VK_DRIVER_FILES": cached("LAVAPIPE_MANIFEST"), "HOME": os.environ.get("HOME", "/")}
    backends = ["--backend", "cpu", "--backend", "vulkan"]
    call(prefix / "bin/onnx-parity", "run", *backends, "--out", tmp_path, env=driver, cwd=tmp_path)
    assert len(results(tmp_path)) == 2 * (2369 + len(list(ROOT.glob("models/*/"))))
    if (BUILD / "lib/onnx-parity/onnxruntime_plugin.so").exists():
        call(prefix / "bin/onnx-parity", "backends", "--backend", "onnxruntime", env={})


def test_the_archive_finds_the_evaluator_from_any_folder(prefix, tmp_path):
    words = ["run", "models/relu", "--backend", "cpu", "--reference", "python:reference_backend"]
    call(prefix / "bin/onnx-parity", *words, "--out", tmp_path, env=ENV, cwd=tmp_path)
    assert [result["parity"] for result in results(tmp_path)] == ["agree"]


def test_a_project_finds_the_install_and_its_ctest_runs_the_suite(examples):
    check_ctest(examples)


def test_the_update_target_writes_the_known_failures(examples):
    known = examples.parent / "source/expected/reference.json"
    known.unlink()
    call(TOOLS / "cmake", "--build", examples, "--target", "reference_update_expected", env=ENV)
    assert len(json.loads(known.read_text())["known_failures"]) == 2


def test_the_tiny_plugin_declines_all_that_it_cannot_pass(examples, parity):
    run = parity("run", "--backend", f"plugin:{examples}/libtiny_plugin.so")
    assert {result["verdict"] for result in run.results} == {"pass", "unsupported"}


def test_outside_primitives_get_autodiff(prefix, examples, tmp_path):
    backend = ["--backend", f"autodiff-plugin:{examples}/libown_matmul.so"]
    case = "onnx/node/test_matmul_3d"
    call(prefix / "bin/onnx-parity", "run", case, *backend, "--grad", "--out", tmp_path)
    (result,) = results(tmp_path)
    assert (result["gradient"], result["placement"]) == ("pass", "device")


def test_outside_primitives_are_no_oracle_and_no_check_on_themselves(examples, parity):
    plugin = f"plugin:{examples}/libown_matmul.so"
    refused = parity("generate", "--seed", 1, "--count", 1, "--reference", plugin)
    assert (refused.status, "this project's own ops" in refused.stderr) == (2, True)
    model = ROOT / "models/relu/model.onnxtxt"
    run = parity("run", model, "--backend", f"autodiff-{plugin}", "--reference", plugin)
    assert (run.status, run.result["doubt"]) == (1, "same-code")


def test_a_wrong_kernel_fails_both_tests(prefix, tmp_path):
    build = build_examples(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    kernel = tmp_path / "source/own_matmul.cpp"
    kernel.write_text(kernel.read_text().replace("double sum = 0", "double sum = 1"))
    call(TOOLS / "cmake", "--build", build, env=ENV)
    for name in ("matmul", "matmul.primitives"):
        with pytest.raises(AssertionError, match=rf"{name} \(Failed\)"):
            call(TOOLS / "ctest", "-R", f"^{name}$", cwd=build, env=ENV)


def test_a_project_fetches_the_sources_and_its_ctest_runs_the_suite(tmp_path):
    origin = tmp_path / "origin"
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@invalid"]
    call(*git, "init", "--initial-branch=main", origin)
    call(*git, "--work-tree", ROOT, "--git-dir", origin / ".git", "add", "--all", cwd=ROOT)
    call(*git, "commit", "--message", "The working tree", cwd=origin)

    # The fetched files are copies of ours. Under our paths, the compiler cache already has them.
    fetched = tmp_path / "build/_deps/onnxparity"
    launcher = tmp_path / "launcher"
    launcher.write_text(
        f'#!/bin/bash\nset -- "${{@//"{fetched}-src"/"{ROOT}"}}"\n'
        f'exec ccache "${{@//"{fetched}-build"/"{BUILD}"}}"\n'
    )
    launcher.chmod(0o755)
    settings = [
        f"-D{name}={cached(name)}"
        for name in (
            "CMAKE_BUILD_TYPE",
            "CMAKE_CXX_FLAGS_RELEASE",
            "CMAKE_COMPILE_WARNING_AS_ERROR",
        )
    ]
    if shutil.which("ccache"):
        settings.append(f"-DCMAKE_CXX_COMPILER_LAUNCHER={launcher}")
    check_ctest(build_examples(tmp_path, f"-DONNX_PARITY_GIT_URL=file://{origin}", *settings))
