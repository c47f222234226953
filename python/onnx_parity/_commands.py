"""One function for each command."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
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
Expected: TypeAlias = "Data | Callable[..., Any]"


class Job:
    """A command's models and data, as files. They stay beside its reports, for its `again` line."""

    def __init__(
        self,
        models: Sequence[Model],
        inputs: Data,
        expected: Expected,
        folder: Path,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.folder = folder
        names = ["model"] if len(models) == 1 else [f"model_{n}" for n in range(len(models))]
        self.paths = list(map(self.path_of, models, names))
        self.extras: list[Path] = []
        if callable(expected):
            inputs, expected = self.ask(expected, inputs, options or {})
        self.sources = self.sources_of(inputs, expected)

    def ask(self, function: Any, inputs: Data, options: Mapping[str, Any]) -> tuple[Data, Data]:
        """The first inputs, and the function's outputs for them. Its other answers are extras."""
        from ._memory import graph_of
        from ._source import ask_source, by_name, function_source

        graph = graph_of(self.paths[0])
        feeds = None if inputs is None else by_name(graph, inputs, "input")
        source = function_source(function, graph, inputs)
        answers = ask_source(source, self.paths[0], feeds, options, self.folder / "memory")
        self.extras = list(answers.extras)
        return answers.inputs, answers.expected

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
        own = {"extra": self.extras or None, **options}
        if isinstance(inner := own.get("inner"), Mapping):
            from ._source import save_arrays

            own["inner"] = save_arrays(self.folder / "memory" / "inner.npz", inner)
        words = flags({**own, "input": self.sources or None, "out": out})
        return read_report(out, call([command, *self.paths, *words]))


@contextmanager
def job_for(
    models: Sequence[Model], inputs: Data, expected: Expected, options: Mapping[str, Any]
) -> Iterator[Job]:
    out = options.get("out")
    folder = Path(out or tempfile.mkdtemp(prefix="onnx-parity-")).absolute()
    with turn_at(folder) if out else nullcontext():
        yield Job(models, inputs, expected, folder, options)


def run(
    *models: Model,
    backends: Texts | None = None,
    inputs: Data = None,
    expected: Expected = None,
    **options: Unpack[RunOptions],
) -> Report:
    """Runs models, cases, folders of cases or bundled ids, or else the bundled suites."""
    with job_for(models, inputs, expected, options) as job:
        return job.start("run", {"backends": backends, **options})


def triage(
    model: Model,
    inputs: Data = None,
    expected: Expected = None,
    *,
    backend: str,
    **options: Unpack[JudgingOptions],
) -> Report:
    """Finds the first node that a backend gets wrong, and writes a minimal case."""
    with job_for([model], inputs, expected, options) as job:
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
    with job_for([a] if b is None else [a, b], inputs, None, options) as job:
        return job.start("compare", {"backends": backends, **options})


def hunt(backend: str, **options: Unpack[HuntOptions]) -> Report:
    """Looks for a backend's bugs in drawn graphs. It needs `count` or `time`."""
    with job_for([], None, None, options) as job:
        return job.start("hunt", {"backend": backend, **options})
