"""Hatchling's hook: builds the program, and puts its installed tree inside the package."""

import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The pinned compiler's glibc. Every other library is in the wheel.
TAG = "py3-none-manylinux_2_34_x86_64"


def folder_of(package: str) -> str:
    spec = find_spec(package)
    return str(Path(spec.origin).parents[1]) if spec and spec.origin else ""


class ProgramHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if (os.uname().sysname, os.uname().machine) != ("Linux", "x86_64"):
            raise SystemExit("onnx-parity builds only on Linux for x86-64.")
        self.scratch = tempfile.TemporaryDirectory()
        # pip's settings for this Python would hide the toolchain's Python from its own packages.
        variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
        variables |= {
            "ONNX_PARITY_PYTHON": sys.executable,
            "ONNX_PARITY_RATTLER": os.pathsep.join(map(folder_of, ("rattler", "yaml"))),
        }
        # An editable install uses the build folder where it lies.
        prefix = [] if version == "editable" else [str(Path(self.scratch.name, "prefix"))]
        if subprocess.call([Path(self.root, "ci/wheel/stage"), *prefix], env=variables) != 0:
            raise SystemExit("onnx-parity could not be built. The lines above say why.")
        build_data["force_include"] |= dict.fromkeys(prefix, "onnx_parity/prefix")
        build_data |= {"pure_python": False, "tag": TAG}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
