"""What a command wrote, as objects."""

import html
import json
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ._program import CannotRun, Ending

MOST_ROWS = 100
COLUMNS = ("case", "backend", "verdict", "standing", "cause", "node", "optimizer", "message")


class ParityError(AssertionError):
    """A result is not as expected. The message is the command's own."""

    __module__ = "onnx_parity"


class Node(NamedTuple):
    name: str
    op: str

    def __str__(self) -> str:
        return f"{self.name} ({self.op})"


@dataclass(frozen=True)
class Result:
    """One case on one backend. The fields are those of report.json, and `data` has them all."""

    case: str
    backend: str
    verdict: str
    standing: str
    cause: str | None
    node: Node | None
    optimizer: str | None
    message: str
    reason: str
    failure: str = field(repr=False)
    """What the command prints for it, if it is not as expected."""
    data: dict[str, Any] = field(repr=False)

    @property
    def resolution(self) -> float | None:
        """The smallest relative fault in any node that would have been caught."""
        return self.data.get("resolution")

    @property
    def tried(self) -> dict[str, Any] | None:
        """The sets of inputs, the number of runs, and how much of the model they reached."""
        return self.data.get("tried")

    @property
    def trigger(self) -> dict[str, str] | None:
        """The smallest change of the inputs that brings the failure on: `right` and `wrong`."""
        return self.data.get("trigger")

    @property
    def ok(self) -> bool:
        return self.standing in ("clean", "known-failure")

    def __bool__(self) -> bool:
        return self.ok


@dataclass(frozen=True, repr=False)
class Report:
    """True if the command exited 0, so `assert run(...)` is a real check."""

    ok: bool
    results: tuple[Result, ...]
    folder: Path
    text: str
    """What the command printed."""
    data: dict[str, Any]
    """All of report.json."""

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if not result.ok]

    @property
    def page(self) -> Path:
        return self.folder / "report.html"

    def check(self) -> None:
        """Raises ParityError unless the command exited 0."""
        __tracebackhide__ = True
        if not self.ok:
            raise ParityError(self.text)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        def row(tag: str, cells: Any) -> str:
            texts = (html.escape(printable(str(cell or ""))) for cell in cells)
            return "".join(f'<{tag} style="text-align: left">{text}</{tag}>' for text in texts)

        ranked = sorted(self.results, key=lambda it: (it.ok, it.verdict == "pass"))
        shown = ranked[:MOST_ROWS]
        columns = [name for name in COLUMNS if any(getattr(it, name) for it in shown)]
        rows = [row("th", columns)] + [row("td", (getattr(it, c) for c in columns)) for it in shown]
        more = f"<p>and {len(ranked) - MOST_ROWS} more</p>" if len(ranked) > MOST_ROWS else ""
        # These classes stop a notebook from reading the `$` of a name as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<table>{''.join(f'<tr>{cells}</tr>' for cells in rows)}</table>{more}"
            f"<pre>{html.escape(self.text)}</pre></div>"
        )


def printable(text: str) -> str:
    """As the program shows it, with control characters as escapes."""
    return "".join(
        "".join(f"\\x{byte:02x}" for byte in letter.encode())
        if unicodedata.category(letter) in ("Cc", "Cf", "Zl", "Zp")
        else letter
        for letter in text
    )


def read_report(folder: Path, ending: Ending) -> Report:
    data = json.loads((folder / "report.json").read_bytes())
    if not data["complete"]:
        raise CannotRun(f"the run was stopped early. What it had done is in {folder}")

    def result_of(it: dict[str, Any]) -> Result:
        node = it.get("node")
        return Result(
            case=it["case"],
            backend=it["backend"],
            verdict=it["verdict"],
            standing=it["standing"],
            cause=it.get("cause"),
            node=Node(node["name"], node["op"]) if node else None,
            optimizer=it.get("optimizer"),
            message=it.get("message") or "",
            reason=it.get("reason") or "",
            failure=it.get("failure", {}).get("text", ""),
            data=it,
        )

    results = tuple(map(result_of, data["results"]))
    return Report(ending.status == 0, results, folder, ending.stdout.strip("\n"), data)
