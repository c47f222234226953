"""The wheel, in a virtual environment outside the checkout."""

import subprocess
import sys
import sysconfig

import onnx
import pytest
from external_support import call
from support import ROOT, SUB, environment, model_from

BACKEND = """import sys
from reference_backend import *
assert sys.prefix.endswith("a venv"), sys.prefix
"""
TESTS = f"""import numpy as np, onnx, onnxruntime, onnx_parity

test_mine = onnx_parity.suite("onnx/node", filter="*/test_add", backend="python:mine")

def test_model():
    model = onnx.load("sub.onnx")
    feeds = dict(a=np.float32([5, 7]), b=np.float32([1, 2]))
    outputs = onnxruntime.InferenceSession("sub.onnx").run(None, feeds)
    onnx_parity.assert_parity(model, feeds, outputs, backends=["cpu", "onnxruntime"])
    assert not onnx_parity.__file__.startswith({str(ROOT / "python")!r})
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    (path,) = folder.glob("*.whl")
    return path


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("home") / "a venv"
    call(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    call(*pip, "install", "--no-deps", "--no-compile", wheel)
    # Its dependencies, with no download.
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder


@pytest.fixture
def start(venv, tmp_path):
    """The environment is not activated, and PATH has no Python."""
    onnx.save(model_from(SUB), tmp_path / "sub.onnx")

    def run(name, *words):
        env = environment(PATH="/nowhere")
        done = subprocess.run(
            [venv / "bin" / name, *words], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_it_is_a_small_and_valid_manylinux_wheel(wheel):
    assert wheel.name.endswith("-py3-none-manylinux_2_34_x86_64.whl")
    assert wheel.stat().st_size < 100e6
    shown = " ".join(call(sys.executable, "-m", "auditwheel", "show", wheel).split())
    assert 'consistent with the following platform tag: "manylinux_2_34_x86_64"' in shown
    assert "PASSED" in call(sys.executable, "-m", "twine", "check", "--strict", wheel)


def test_its_commands_work(start, venv):
    assert "results as expected" in start("onnx-parity", "run", "--backend", "cpu")
    assert "pass" in start("onnx-parity", "triage", "sub.onnx", "--backend", "onnxruntime")
    assert "rten" in start("onnx-parity-adapters", "--help")
    assert (venv / "bin/onnx-parity-primitives").is_file()


def test_a_pytest_project_passes_with_a_backend_in_that_environments_python(start, tmp_path):
    (tmp_path / "mine.py").write_text(BACKEND)
    (tmp_path / "test_it.py").write_text(TESTS)
    assert "2 passed" in start("python", "-m", "pytest")
