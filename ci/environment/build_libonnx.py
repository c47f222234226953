"""Builds libonnx into PREFIX, from the sources of the ONNX release that Python has there."""

import os
import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

SETTINGS = {
    # It only reads and checks models, so a quick build is worth more than quick code.
    "CMAKE_BUILD_TYPE": "None",
    "CMAKE_CXX_FLAGS": "-O1 -DNDEBUG -w",
    "ONNX_USE_UNITY_BUILD": "ON",
    "BUILD_SHARED_LIBS": "ON",
    "ONNX_USE_PROTOBUF_SHARED_LIBS": "ON",
    "ONNX_GEN_PB_TYPE_STUBS": "OFF",
    "CMAKE_INSTALL_LIBDIR": "lib",
    "CMAKE_INSTALL_RPATH": "$ORIGIN",
}


def run(*command: str | Path) -> None:
    """Shows what the command printed only if it fails."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}\nlibonnx could not be built: {command[0]} failed.")


def fetch_sources(folder: Path) -> Path:
    release = version("onnx")
    download = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", "onnx"]
    run(*download, "--dest", folder, f"onnx=={release}")
    with tarfile.open(folder / f"onnx-{release}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder / f"onnx-{release}"


def export_every_symbol(sources: Path) -> None:
    """No setting does this, and the printer and the check of one node are otherwise hidden."""
    file = sources / "CMakeLists.txt"
    text = file.read_text(encoding="utf-8")
    file.write_text(text.replace("VISIBILITY_PRESET hidden", "VISIBILITY_PRESET default"), "utf-8")


def build(prefix: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        sources = fetch_sources(Path(scratch))
        export_every_symbol(sources)
        settings = {**SETTINGS, "CMAKE_INSTALL_PREFIX": prefix}
        definitions = [f"-D{name}={value}" for name, value in settings.items()]
        run("cmake", "-S", sources, "-B", sources / "build", "-G", "Ninja", *definitions)
        cores = str(len(os.sched_getaffinity(0)))
        run("cmake", "--build", sources / "build", "--target", "install", "--parallel", cores)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
