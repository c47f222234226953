"""`check_export`: holds a PyTorch module's export to the module itself."""

from __future__ import annotations

import copy
import importlib.util
import itertools
import shutil
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ._commands import Job, Model, job_for
from ._options import JudgingOptions, Texts
from ._report import ParityError, Report, Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._source import Arrays
    from ._torch_module import ModuleSource, Record

Fault = Literal["export", "runtime", "training", "unknown"]
HEADLINES: dict[Fault, str] = {
    "export": "the export is at fault",
    "runtime": "the runtime is at fault",
    "training": "the module is in training mode",
    "unknown": "the export could not be verified",
}


class ExportError(ParityError):
    """A model is not the module that it was exported from, or a runtime gets it wrong."""

    __module__ = "onnx_parity"

    def __init__(
        self,
        fault: Fault,
        submodule: str | None,
        details: Mapping[str, str | None],
        report: Report | None = None,
    ) -> None:
        self.fault = fault
        self.submodule = submodule
        """As `get_submodule` takes it, so the module itself is the empty text."""
        self.report = report
        lines = [f"  {label:<10}{text}" for label, text in details.items() if text]
        super().__init__("\n".join([HEADLINES[fault], *lines]))


def label_of(module: Any, name: str) -> str:
    return f"{name or 'the module itself'} ({type(module.get_submodule(name)).__name__})"


def exported(module: Any, source: ModuleSource, options: Mapping[str, Any], folder: Path) -> Path:
    import torch

    from ._torch_module import undisturbed

    file = folder / "memory" / "model.onnx"
    file.parent.mkdir(parents=True, exist_ok=True)
    can_use_dynamo = importlib.util.find_spec("onnxscript") is not None
    settings = {"dynamo": can_use_dynamo and "dynamic_axes" not in options, **options}
    args, kwargs = source.arguments.args, source.arguments.kwargs
    subject = module
    if not settings["dynamo"] and kwargs:
        # The older exporter passes every argument by position.
        subject, count, names = copy.copy(module), len(args), list(kwargs)
        subject.forward = lambda *values: module.forward(
            *values[:count], **dict(zip(names, values[count:], strict=True))
        )
        args, kwargs = (*args, *kwargs.values()), {}
    with undisturbed(module):
        torch.onnx.export(subject, args, file, kwargs=kwargs, **settings)
    return file


def blame_export(
    module: Any, model: str, departure: Mapping[str, Any], records: list[Record]
) -> tuple[str, dict[str, str | None]]:
    import onnx

    from ._torch_blame import Stretch, difference

    names = [node["name"] for node in departure["nodes"]]
    stretch = Stretch(onnx.load(model, load_external_data=False), names, str(Path(model).parent))
    by_name = {record.name: record for record in records}
    last = by_name.get(departure["tensor"], records[-1])
    # Where the exporter has fused submodules, the first whose own settings differ is to blame.
    skipped = [by_name[name] for name in departure.get("skipped", []) if name in by_name][-2:]
    suspects = [(record, True) for record in skipped] + [(last, False)]
    findings = ((r, difference(module.get_submodule(r.owner), stretch, f)) for r, f in suspects)
    record, differs = next((found for found in findings if found[1]), (last, ""))
    return record.owner, {
        "submodule": label_of(module, record.owner),
        "source": (stretch.source_line() if record is last else "") or record.line,
        "differs": differs,
    }


def submodule_of_node(module: Any, model: str, name: str) -> str | None:
    """From the scopes that either exporter leaves on a node."""
    import ast

    import onnx

    graph = onnx.load(model, load_external_data=False).graph
    notes = [entry for node in graph.node if node.name == name for entry in node.metadata_props]
    scopes = [ast.literal_eval(it.value) for it in notes if it.key == "pkg.torch.onnx.name_scopes"]
    steps = name.strip("/").split("/")[:-1]
    # The older exporter repeats a container's name in those of its items: layer1/layer1.0.
    kept = [a for a, b in itertools.pairwise([*steps, ""]) if not b.startswith(f"{a}.")]
    paths = scopes[0][::-1] if scopes else [".".join(kept[:n]) for n in range(len(kept), 0, -1)]
    known = dict(module.named_modules())
    return next((path for path in paths if path in known), None)


class ExportCheck:
    def __init__(self, source: ModuleSource, job: Job, options: Mapping[str, Any]) -> None:
        self.source = source
        self.job = job
        self.options = options
        self.records: list[Record] = []

    def run(self, feeds: Arrays, more: Mapping[str, Any], part: str = "") -> Report:
        from ._source import save_arrays

        folder = self.job.folder / part
        self.records = self.source.record(self.source.replacements(feeds))
        tensors = {record.name: record.value for record in self.records}
        inner = save_arrays(folder / "memory" / "inner.npz", tensors) if tensors else None
        job = Job([self.job.paths[0]], feeds, self.source(feeds), folder)
        return job.start("run", {**self.options, "inner": inner, **more})

    def error_for(
        self, result: Result, report: Report, extras: Mapping[Path, Arrays]
    ) -> ExportError:
        module, model = self.source.module, self.job.paths[0]
        details: dict[str, str | None] = {}
        submodule = None
        departure = result.data.get("departure")
        is_of_export = result.cause == "export" or result.data.get("doubt") == "fixed-size"
        wrong = (result.trigger or {}).get("wrong")
        feeds = next((x for file, x in extras.items() if file.stem == wrong), None)
        if result.cause == "export" and feeds is not None:
            again = self.run(feeds, {"no_variations": True, "backends": "cpu"}, "located")
            departure = again.results[0].data.get("departure")
            details["only at"] = f"{wrong}; tracing may have fixed a size or a branch"
        if departure and is_of_export:
            submodule, found = blame_export(module, model, departure, self.records)
            details = found | details
        elif result.node and (submodule := submodule_of_node(module, model, result.node.name)):
            details["submodule"] = label_of(module, submodule)
        fault: Fault = "unknown" if result.verdict == "unverified" else "runtime"
        if is_of_export or result.verdict == "invalid":
            fault = "export"
        failure = result.data["failure"]
        details |= {
            "backend": result.backend if fault == "runtime" else None,
            "when": None if "only at" in details else failure.get("when"),
            "finding": failure.get("found") or result.message,
            "why": "; ".join(failure.get("why", [])) if "found" in failure else None,
            "report": str(report.page),
        }
        return ExportError(fault, submodule, details, report)


def check_export(
    module: Any,
    args: Any = (),
    model: Model | None = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    export: Mapping[str, Any] | None = None,
    backends: Texts = "onnxruntime",
    **options: Unpack[JudgingOptions],
) -> Report:
    """Raises ExportError unless `model` computes what `module(*args, **kwargs)` does.

    With no model, the module is exported here, and `export` has options for torch.onnx.export.
    """
    __tracebackhide__ = True
    from ._memory import graph_of
    from ._source import ask_source
    from ._torch_module import ModuleSource

    if isinstance(args, Mapping):
        args, kwargs = (), {**args, **(kwargs or {})}
    source = ModuleSource(module, args if isinstance(args, tuple) else (args,), kwargs or {})
    if (training := source.training_submodule()) is not None:
        details = {"submodule": label_of(module, training), "to do": "call eval() on the module"}
        raise ExportError("training", training, details)

    with job_for([] if model is None else [model], None, None, options) as job:
        if model is None:
            job.paths = [str(exported(module, source, export or {}, job.folder))]
        feeds = source.bind(graph_of(job.paths[0]))
        extras = ask_source(source, job.paths[0], feeds, options, job.folder / "memory").extras
        check = ExportCheck(source, job, {"backends": backends, **options})
        report = check.run(feeds, {"extra": list(extras) or None})
        if report.failures:
            raise check.error_for(report.failures[0], report, extras)
    report.check()
    for result in report.results:
        for note in result.data.get("warnings", []):
            warnings.warn(f"{result.backend}: {note}", stacklevel=2)
    if "out" not in options:
        shutil.rmtree(job.folder / "memory")
    return report
