"""Builds adapters from registry packages, so that --backend finds them by name."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
IS_CHECKOUT = (HERE.parent / "CMakeLists.txt").exists()
PREFIX = HERE.parent / "build" if IS_CHECKOUT else HERE.parents[2]

DEPS = Path(os.environ.get("ONNX_PARITY_DEPS", HERE.parent / ".deps"))
# wgpu gets the loader and the lavapipe that `vulkan` has. With no loader it would take OpenGL.
VULKAN_LIBRARIES = DEPS / "lib" if IS_CHECKOUT else PREFIX / "lib/onnx-parity"
LAVAPIPE = os.pathsep.join(map(str, DEPS.glob("share/vulkan/icd.d/lvp*.json")))

PYTHON_BASE = ["onnx==1.24.0", "numpy==2.4.6", "ml_dtypes==0.5.4"]
# What runs a rewritten model, and its own needs.
REWRITER_BASE = ["onnxruntime==1.32.0", "flatbuffers==26.12.11", "packaging==26.4"]
SYMPY = ["sympy==1.14.0", "mpmath==1.3.0"]
BURN_BACKENDS = {"burn": "flex", "burn-wgpu": "wgpu", "burn-autodiff-wgpu": "autodiff-wgpu"}
BURN_IMPORTER = """fn main() {
    let words: Vec<String> = std::env::args().collect();
    parity_burn::import(&words[1], &words[2]);
}"""
BURN_NO_MODELS = "fn main() { parity_burn::serve(&std::env::args().nth(1).unwrap(), &[]); }"


def call(*words: str | Path, **options: Any) -> str:
    if not shutil.which(words[0]):
        sys.exit(f"adapters/install: this adapter needs {words[0]} on PATH")
    done = subprocess.run(words, stdout=subprocess.PIPE, text=True, **options)
    if done.returncode != 0:
        sys.exit(f"{done.stdout[-2000:]}adapters/install: {shlex.join(map(str, words))} failed")
    return str(done.stdout)


def register(
    file: Path, language: str, spec: str, is_rewriter: bool = False, **options: str
) -> None:
    manifest = {"schema": 1, "spec": spec, "options": options, "language": language}
    if is_rewriter:
        manifest["rewriter"] = True
    file.write_text(json.dumps(manifest, indent=2) + "\n")
    print(f"Installed {file.stem}")


def command(*words: str | Path) -> str:
    return "exec:" + shlex.join(map(str, words))


def cargo_build(name: str, home: Path, *options: str, **env: str) -> str:
    manifest = HERE / name / "Cargo.toml"
    places = ["--manifest-path", str(manifest), "--target-dir", str(home / "target")]
    return call("cargo", "build", "--locked", *places, *options, env=os.environ | env)


def install_rten(home: Path, is_quick: bool) -> None:
    profile = "quick" if is_quick else "release"
    cargo_build("rten", home, "--profile", profile)
    program = home / "target" / profile / "onnx-parity-rten"
    register(home.with_suffix(".json"), "Rust", command(program))


def install_onnxruntime_web(home: Path, _: bool) -> None:
    for name in ("package.json", "package-lock.json", "adapter.js"):
        shutil.copy(HERE / "onnxruntime-web" / name, home)
    call("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", cwd=home)
    register(home.with_suffix(".json"), "JavaScript", command("node", home / "adapter.js"))


def with_vulkan(python: Path) -> Path:
    """Writes a program that starts this Python with the loader and the lavapipe of `vulkan`."""
    lines = ["#!/bin/sh"]
    for name, path in (("LD_LIBRARY_PATH", VULKAN_LIBRARIES), ("VK_ADD_DRIVER_FILES", LAVAPIPE)):
        if path:
            lines.append(f'export {name}={shlex.quote(str(path))}"${{{name}:+:${name}}}"')
    program = python.with_name("python-vulkan")
    program.write_text("\n".join([*lines, f'exec {shlex.quote(str(python))} "$@"', ""]))
    program.chmod(0o755)
    return program


def python_installer(
    *packages: str, is_rewriter: bool = False, has_vulkan: bool = False
) -> Callable[[Path, bool], None]:
    def install(home: Path, _: bool) -> None:
        python = home / "bin/python"
        call(sys.executable, "-m", "venv", home)
        pip = [str(python), "-m", "pip", "install", "--quiet"]
        call(*pip, *PYTHON_BASE)
        # So that every version is pinned, and OpenVINO comes without its telemetry.
        call(*pip, "--no-deps", *packages)
        pythons = {home.name: python}
        if has_vulkan:
            pythons[f"{home.name}-vulkan"] = with_vulkan(python)
        for name, interpreter in pythons.items():
            module = HERE / "python" / f"{name.replace('-', '_')}_backend.py"
            # The evaluator's module comes with the program.
            spec = "python:reference_backend" if name == "reference" else f"python:{module}"
            file = home.parent / f"{name}.json"
            register(file, "Python", spec, is_rewriter, interpreter=str(interpreter))

    return install


def rewriter_installer(*packages: str) -> Callable[[Path, bool], None]:
    return python_installer(*REWRITER_BASE, *packages, is_rewriter=True)


def install_burn(home: Path, _: bool) -> None:
    printed = cargo_build(
        "burn",
        home,
        "--release",
        "--message-format=json-render-diagnostics",
        RUSTFLAGS="-C prefer-dynamic",
    )
    built = {
        message["target"]["name"]: message
        for message in map(json.loads, printed.splitlines())
        if message["reason"] == "compiler-artifact"
    }
    release = home / "target/release"
    rustc = [call("rustc", "--print", "sysroot").strip() + "/bin/rustc", "--edition=2024"]
    rustc += ["--crate-name=models", "-Awarnings", "-Cprefer-dynamic", "-Cdebug-assertions=off"]
    rustc += [f"-Ldependency={release / 'deps'}"]
    for crate in ("parity_burn", "burn", "burn_store", "half"):
        rustc.append(f"--extern={crate}={built[crate]['filenames'][0]}")
    programs = {"importer": BURN_IMPORTER, "no_models": BURN_NO_MODELS}
    for name, source in programs.items():
        call(*rustc, "-o", home / name, "-", input=source)
    build = {name: str(home / name) for name in programs} | {
        "rustc": rustc,
        "env": {"VK_ADD_DRIVER_FILES": LAVAPIPE} if LAVAPIPE else {},
        "libraries": [
            str(release),
            str(VULKAN_LIBRARIES),
            call("rustc", "--print", "target-libdir").strip(),
        ],
        "version": built["burn"]["package_id"].rpartition("@")[2],
    }
    (home / "build.json").write_text(json.dumps(build))
    # What was compiled against an earlier library cannot run with this one.
    if not built["parity_burn"]["fresh"]:
        shutil.rmtree(home / "cache", ignore_errors=True)
    (home / "cache").mkdir(exist_ok=True)
    for name, backend in BURN_BACKENDS.items():
        spec = command(sys.executable, "-B", HERE / "burn/adapter.py", home, backend)
        register(home.parent / f"{name}.json", "Rust", spec)
    if (suite := PREFIX / "share/onnx-parity/onnx/node").exists():
        print(call(sys.executable, "-B", HERE / "burn/compiler.py", home, suite), end="")


INSTALLERS = {
    "burn": install_burn,
    "iree": python_installer(
        "iree-base-compiler==3.14.0", "iree-base-runtime==3.14.0", *SYMPY, has_vulkan=True
    ),
    "mnn": python_installer("MNN==3.6.1"),
    "ncnn": python_installer("ncnn==1.0.20261020", "pnnx==20261020", has_vulkan=True),
    "onnxruntime-web": install_onnxruntime_web,
    "onnxscript": rewriter_installer(
        "onnxscript==0.7.2", "onnx-ir==1.2.0", "typing_extensions==4.16.0", *SYMPY
    ),
    "onnxsim": rewriter_installer("onnxsim==0.8.1"),
    "onnxslim": rewriter_installer("onnxslim==0.1.99", "colorama==0.4.6", *SYMPY),
    "opencv": python_installer("opencv-python-headless==5.1.0.95"),
    "openvino": python_installer("openvino==2026.5.1"),
    "reference": python_installer("pillow==13.0.0"),  # For ImageDecoder.
    "rten": install_rten,
    "tract": python_installer("tract==0.23.9"),
    "tvm": python_installer(
        "apache-tvm==0.27.0.post1", "apache-tvm-ffi==0.1.16", "typing_extensions==4.16.0"
    ),
    "version-converter": rewriter_installer(),
}


def main() -> None:
    parser = argparse.ArgumentParser("adapters/install", description=__doc__)
    parser.add_argument(
        "names", nargs="+", choices=INSTALLERS, metavar="NAME", help=", ".join(INSTALLERS)
    )
    parser.add_argument(
        "--into",
        type=Path,
        metavar="DIR",
        default=os.environ.get("ONNX_PARITY_ADAPTERS", PREFIX / "lib/onnx-parity/adapters"),
        help="Default: $ONNX_PARITY_ADAPTERS, or else the program's own folder of adapters.",
    )
    parser.add_argument("--quick", action="store_true", help="Build rten without optimisation.")
    arguments = parser.parse_args()
    for name in arguments.names:
        home = arguments.into.resolve() / name
        home.mkdir(parents=True, exist_ok=True)
        INSTALLERS[name](home, arguments.quick)


if __name__ == "__main__":
    main()
