"""One function for each command."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from ._options import (
    CompareOptions,
    HuntOptions,
    JudgingOptions,
    PathLike,
    RunOptions,
    Texts,
    flags,
    path_word,
)
from ._program import call, turn_at
from ._report import Report, read_report

if TYPE_CHECKING:
    from onnx import ModelProto
    from typing_extensions import Unpack


class Exported(Protocol):
    """What torch.onnx.export returns."""

    @property
    def model_proto(self) -> ModelProto: ...


class Array(Protocol):
    def __array__(self) -> Any: ...


Model: TypeAlias = "PathLike | bytes | ModelProto | Exported"
Data: TypeAlias = "Mapping[str, Any] | Sequence[Any] | Array | PathLike | None"


class Job:
    """A command's models and data, as files. They stay beside its reports, for its `again` line."""

    def __init__(self, models: Sequence[Model], inputs: Data, expected: Data, folder: Path) -> None:
        self.folder = folder
        names = ["model"] if len(models) == 1 else [f"model_{n}" for n in range(len(models))]
        self.paths = list(map(self.path_of, models, names))
        self.sources = self.sources_of(inputs, expected)

    def path_of(self, model: Model, name: str) -> str:
        if isinstance(model, str | os.PathLike):
            return path_word(model)
        # Late, so that the command and pytest start without onnx and NumPy.
        from ._memory import save_model

        return save_model(model, self.folder / "memory" / f"{name}.onnx")

    def sources_of(self, inputs: Data, expected: Data) -> list[str]:
        if inputs is None and expected is None:
            return []
        if isinstance(expected, str | os.PathLike) and os.path.isdir(expected):
            raise ValueError("expected is for outputs. Give a folder as known_failures")
        if not self.paths:
            raise ValueError(f"{'outputs' if inputs is None else 'inputs'} are given, and no model")
        from ._memory import sources

        return sources(self.paths[0], inputs, expected, self.folder / "memory")

    def start(self, command: str, options: Mapping[str, object], part: str = "") -> Report:
        out = self.folder / part
        words = flags({**options, "input": self.sources or None, "out": out})
        return read_report(out, call([command, *self.paths, *words]))


@contextmanager
def job_for(
    models: Sequence[Model], inputs: Data, expected: Data, out: PathLike | None
) -> Iterator[Job]:
    folder = Path(out or tempfile.mkdtemp(prefix="onnx-parity-")).absolute()
    with turn_at(folder) if out else nullcontext():
        yield Job(models, inputs, expected, folder)


def run(
    *models: Model,
    backends: Texts | None = None,
    inputs: Data = None,
    expected: Data = None,
    **options: Unpack[RunOptions],
) -> Report:
    """Runs models, cases, folders of cases or bundled ids, or else the bundled suites."""
    with job_for(models, inputs, expected, options.get("out")) as job:
        return job.start("run", {"backends": backends, **options})


def triage(
    model: Model,
    inputs: Data = None,
    expected: Data = None,
    *,
    backend: str,
    **options: Unpack[JudgingOptions],
) -> Report:
    """Finds the first node that a backend gets wrong, and writes a minimal case."""
    with job_for([model], inputs, expected, options.get("out")) as job:
        return job.start("triage", {"backend": backend, **options})


def compare(
    a: Model,
    b: Model | None = None,
    inputs: Data = None,
    *,
    backends: Texts | None = None,
    **options: Unpack[CompareOptions],
) -> Report:
    """Says whether the conversion `b` equals the original `a`, and where they part."""
    with job_for([a] if b is None else [a, b], inputs, None, options.get("out")) as job:
        return job.start("compare", {"backends": backends, **options})


def hunt(backend: str, **options: Unpack[HuntOptions]) -> Report:
    """Looks for a backend's bugs in drawn graphs. It needs `count` or `time`."""
    with job_for([], None, None, options.get("out")) as job:
        return job.start("hunt", {"backend": backend, **options})
