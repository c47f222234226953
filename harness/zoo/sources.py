"""From a member's source to a model on disk, which is made only once."""

import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import recipes
from huggingface_hub import hf_hub_download
from members import Export, Hub, Source

HERE = Path(__file__).resolve().parent
HOME = HERE.parents[1] / "build-zoo"


def pytorch_python() -> Path:
    prefix, pins = HOME / "pytorch", HERE / "pytorch.yml"
    stamp = prefix / pins.name
    if not stamp.exists() or stamp.read_text() != pins.read_text():
        manager = shutil.which("micromamba") or shutil.which("mamba") or "conda"
        options = ["--yes", "--quiet", "--prefix", str(prefix), "--file", str(pins)]
        subprocess.run([manager, "env", "create", *options], check=True)
        shutil.copy(pins, stamp)
    return prefix / "bin" / "python"


def export(function: str, path: Path) -> None:
    command = [
        str(pytorch_python()),
        "-W",
        "ignore",
        str(HERE / "pytorch_exports.py"),
        function,
        str(path),
    ]
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode != 0:
        raise RuntimeError(f"the export of {function} failed:\n{finished.stderr[-3000:]}")


def made(name: str, write: Callable[[Path], None]) -> Path:
    """The folder gets its name last, so that an interrupted run starts over."""
    folder, draft = HOME / "models" / name, HOME / "draft"
    if not folder.exists():
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        write(draft / "model.onnx")
        folder.parent.mkdir(exist_ok=True)
        draft.rename(folder)
    return folder / "model.onnx"


def model_of(source: Source) -> Path:
    if isinstance(source, Hub):
        return Path(hf_hub_download(source.repository, source.file))
    if isinstance(source, Export):
        return made(source.function, lambda path: export(source.function, path))
    bases = [model_of(source.base)] if source.base else []
    return made(source.function, lambda path: getattr(recipes, source.function)(path, *bases))


def converted(name: str, recipe: str, model: Path) -> Path:
    return made(f"{name}-{recipe}", lambda path: getattr(recipes, recipe)(path, model))
