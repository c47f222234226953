"""Calls a PyTorch module as its export is fed, and records its inner tensors."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import torch
from torch.utils import _pytree as pytree

from ._memory import array_of
from ._source import Arrays, fed_ports, like

TORCH_CODE = str(Path(torch.__file__).parent)


@dataclass(frozen=True)
class Record:
    """One tensor, and the submodule whose own code made it."""

    name: str
    owner: str
    line: str
    """Where that submodule is called, or for its own code, where it hands the tensor on."""
    value: Any


def tensors_in(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """In the order in which an exporter lists them, each with the last key on the way to it."""
    if isinstance(value, torch.Tensor):
        yield name, value
    elif hasattr(value, "to_legacy_cache"):
        yield from tensors_in(value.to_legacy_cache(), name)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from tensors_in(item, str(key))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from tensors_in(item, name)
    elif hasattr(value, "__dataclass_fields__"):
        yield from tensors_in(vars(value), name)


def calling_line() -> str:
    frame: Any = sys._getframe(1)
    while frame and frame.f_code.co_filename.startswith((TORCH_CODE, str(Path(__file__).parent))):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else ""


@contextmanager
def undisturbed(module: Any) -> Iterator[None]:
    """No gradients, no TF32, and no running statistic that stays changed."""
    flags = torch.backends.cuda.matmul, torch.backends.cudnn
    allowed = [flag.allow_tf32 for flag in flags]
    buffers = [(it, it.clone()) for it in module.buffers()] if is_training(module) else []
    try:
        for flag in flags:
            flag.allow_tf32 = False
        with torch.no_grad():
            yield
    finally:
        for flag, was_allowed in zip(flags, allowed, strict=True):
            flag.allow_tf32 = was_allowed
        for buffer, value in buffers:
            buffer.detach().copy_(value)


def is_training(module: Any) -> bool:
    return any(part.training for part in module.modules())


class ModuleSource:
    def __init__(self, module: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> None:
        self.module = module
        self.arguments = inspect.signature(module.forward).bind(*args, **kwargs)

    def call(self, others: Mapping[int, Any] | None = None) -> Any:
        """`others` replace tensors of the arguments, by their ids. The module gets copies."""

        def copy(value: Any) -> Any:
            is_tensor = isinstance(value, torch.Tensor)
            return (others or {}).get(id(value), value).clone() if is_tensor else value

        args, kwargs = pytree.tree_map(copy, (self.arguments.args, self.arguments.kwargs))
        with undisturbed(self.module):
            return self.module(*args, **kwargs)

    def training_submodule(self) -> str | None:
        """The first whose being in training mode changes what the module gives."""
        modes = {part: part.training for part in self.module.modules()}
        if not any(modes.values()):
            return None
        in_training = self.record({})
        try:
            self.module.eval()
            evaluated = {record.name: record.value for record in self.record({})}
        finally:
            for part, mode in modes.items():
                part.training = mode
        for record in in_training:
            other = evaluated.get(record.name)
            if other is None or not torch.equal(record.value.nan_to_num(), other.nan_to_num()):
                return record.owner
        return None

    def bind(self, graph: onnx.GraphProto) -> Arrays:
        """Finds the argument for each of the model's inputs, and returns their values."""
        self.graph = graph
        ports = fed_ports(graph)
        tensors = list(tensors_in(self.arguments.arguments))
        named = dict(tensors)
        self.fed = {port.name: named[port.name] for port in ports if port.name in named}
        rest = [x for name, x in tensors if name not in self.fed]
        for port in ports:
            # An exporter drops the arguments that nothing reads.
            while port.name not in self.fed and rest:
                if fits(x := rest.pop(0), port):
                    self.fed[port.name] = x
            if port.name not in self.fed:
                raise ValueError(
                    f"no tensor of the arguments suits the model's input {port.name!r}"
                )
        return {port.name: array_of(self.fed[port.name], port.type) for port in ports}

    def replacements(self, feeds: Arrays) -> dict[int, Any]:
        return {id(self.fed[name]): like(x, self.fed[name]) for name, x in feeds.items()}

    def __call__(self, feeds: Arrays) -> Arrays:
        results = list(tensors_in(self.call(self.replacements(feeds))))
        ports = self.graph.output
        named = dict(results)
        if len(results) != len(ports) and all(port.name in named for port in ports):
            results = [(port.name, named[port.name]) for port in ports]
        if len(results) < len(ports):
            raise ValueError(f"the module gives {len(results)} tensors, and the model {len(ports)}")
        pairs = zip(ports, results, strict=False)
        return {port.name: array_of(y, port.type) for port, (_, y) in pairs}

    def record(self, others: Mapping[int, Any]) -> list[Record]:
        """Each float tensor that enters or leaves a submodule, once, in the order of the calls."""
        records: list[Record] = []
        seen: dict[tuple[int, int], Any] = {}  # The tensors are kept, so that no id is used twice.
        running: list[tuple[str, str]] = []

        def note(value: Any, place: str, owner: str, line: str) -> None:
            for _, x in tensors_in(value):
                if x.is_floating_point() and (key := (id(x), x._version)) not in seen:
                    seen[key] = x
                    records.append(Record(f"{len(records)} {place}", owner, line, x.cpu().clone()))

        def watch(name: str, part: Any, hooks: ExitStack) -> None:
            def enter(_: Any, args: Any, kwargs: Any) -> None:
                line = calling_line()
                if running:
                    note((args, kwargs), f"into {name}", running[-1][0], line)
                running.append((name, line))

            def leave(_: Any, __: Any, output: Any) -> None:
                note(output, f"out of {name or 'the module'}", *running.pop())

            hooks.enter_context(part.register_forward_pre_hook(enter, with_kwargs=True))
            hooks.enter_context(part.register_forward_hook(leave))

        with ExitStack() as hooks:
            for name, part in self.module.named_modules():
                if not isinstance(part, torch.jit.ScriptModule):
                    watch(name, part, hooks)
            self.call(others)
        return records


def fits(x: Any, port: onnx.ValueInfoProto) -> bool:
    declared = port.type.tensor_type
    sizes = [dim.dim_value for dim in declared.shape.dim]
    has_shape = not declared.HasField("shape") or (
        len(sizes) == x.dim()
        and all(size in (0, n) for size, n in zip(sizes, x.shape, strict=True))
    )
    kind = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type).name
    return has_shape and ("float" in kind) == x.is_floating_point()
