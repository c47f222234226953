"""ci/lint never calls a file clean that it has not checked."""

import subprocess

import pytest
from support import PROGRAM, ROOT


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("backends/ops/unray.cpp", "there is no file or folder backends/ops/unray.cpp"),
        ("unary", "there is no file or folder unary"),
        (PROGRAM, "is not part of the project"),
        ("/dev/null", "is not part of the project"),
    ],
)
def test_a_name_that_it_cannot_check_is_refused(path, cause):
    words = [ROOT / "ci/lint", "backends/ops/unary.cpp", path]
    process = subprocess.run(words, cwd=ROOT, capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (2, "")
    assert cause in process.stderr
