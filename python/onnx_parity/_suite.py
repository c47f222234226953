"""`suite`: a test function that the pytest plugin gives one case at a time."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ._options import PathLike, RunOptions, flags, path_word
from ._program import call

if TYPE_CHECKING:
    from typing_extensions import Unpack

CHOICES = ("filter", "op", "type", "opset", "shard")
# More would not fit a command line. Then every case runs, and pytest shows those that were chosen.
MOST_FILTERS = 5000


@dataclass(frozen=True, eq=False)
class Suite:
    paths: list[str]
    options: Mapping[str, object]
    folder: Path

    def case_ids(self) -> list[str]:
        choices = {name: self.options.get(name) for name in CHOICES}
        ids = call(["list", *self.paths, *flags(choices)], self.folder).stdout
        return ids.removesuffix("\n").split("\n") if ids else []

    def words(self, chosen: Sequence[str] | None, out: Path) -> list[str]:
        options = {**self.options, "out": out}
        if chosen is not None and len(chosen) <= MOST_FILTERS:
            options |= dict.fromkeys(CHOICES) | {"filter": list(map(glob_for, chosen))}
        return ["run", *self.paths, *flags(options)]


def glob_for(case_id: str) -> str:
    """It may match more than that case, which only costs time."""
    return re.sub(r"\\x[0-9a-f]{2}|[\\\[\]]", "*", case_id)


def suite(*paths: PathLike, backend: str, **options: Unpack[RunOptions]) -> Callable[..., None]:
    """One pytest test for each case. Assign it to a name that starts with `test_`."""

    # In a test class, it is called as a method.
    def test(_self: object = None, /, *, onnx_parity_check: Callable[[], None]) -> None:
        __tracebackhide__ = True
        onnx_parity_check()

    described = Suite(list(map(path_word, paths)), {"backend": backend, **options}, Path.cwd())
    test.__dict__["onnx_parity_suite"] = described
    # pytest can be set to pass over functions from other modules.
    test.__module__ = sys._getframe(1).f_globals["__name__"]
    return test
