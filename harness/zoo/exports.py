"""Tests `check_export` on real PyTorch. See docs/contributing/zoo.md."""

import argparse
import os
import subprocess
import sys

from measure import PROGRAM
from sources import HERE, pytorch_python


def main() -> int:
    parser = argparse.ArgumentParser("ci/zoo --exports", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="Only these architectures.")
    parser.add_argument("--small", action="store_true", help="Only the tests on small modules.")
    parser.add_argument("--publish", action="store_true", help="Then write reports/exports.md.")
    arguments = parser.parse_args()
    words = [str(HERE / "export_faults.py"), *arguments.names]
    if arguments.publish:
        words += ["--table", str(HERE.parents[1] / "reports" / "exports.md")]
    if arguments.small:
        words = ["-m", "pytest", "-q", "-p", "no:cacheprovider", "--noconftest"]
        words.append(str(HERE / "test_check_export.py"))
    places = {"PYTHONPATH": str(HERE.parents[1] / "python"), "ONNX_PARITY_PROGRAM": str(PROGRAM)}
    command = [str(pytorch_python()), "-W", "ignore", *words]
    return subprocess.run(command, env=os.environ | places).returncode


if __name__ == "__main__":
    sys.exit(main())
