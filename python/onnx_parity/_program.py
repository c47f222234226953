"""Finds the program, and runs it."""

import fcntl
import os
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

MOST_LINES_IN_ERROR = 40


class CannotRun(RuntimeError):
    """The work could not be done, as with a mistyped name or a backend that does not start."""

    __module__ = "onnx_parity"


class Ending(NamedTuple):
    status: int
    stdout: str


def program() -> Path:
    if chosen := os.environ.get("ONNX_PARITY_PROGRAM"):
        return Path(chosen)
    package = Path(__file__).resolve().parent
    packed = package / "prefix"
    # A checkout, or an editable install of one, has a build folder instead.
    return (packed if packed.is_dir() else package.parents[1] / "build") / "bin/onnx-parity"


def environment() -> dict[str, str]:
    return {"ONNX_PARITY_PYTHON": sys.executable, **os.environ}


def own_import_folders() -> list[str]:
    """Those that this process has added, so that a `python:` backend can import what it can."""
    homes = (sys.prefix, sys.base_prefix)
    given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    asked_for = {Path(os.path.abspath(entry)) for entry in given if entry}

    # An adapter with an interpreter of its own must not see this one's packages.
    def is_installed(folder: Path) -> bool:
        is_site = folder.name in ("site-packages", "dist-packages")
        return folder not in asked_for and (is_site or any(map(folder.is_relative_to, homes)))

    folders = (Path(entry).absolute() for entry in sys.path)
    return [str(folder) for folder in folders if not is_installed(folder)]


@contextmanager
def turn_at(folder: Path) -> Iterator[None]:
    """Keeps other callers out of the folder, from before a command's files until after its report.

    The program's own lock covers only the writing of reports.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / ".python.lock").open("ab")
    except OSError as error:
        raise CannotRun(f"cannot write to {folder}: {error.strerror}") from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def call(words: Sequence[str], folder: Path | None = None) -> Ending:
    """Passes progress on as it comes. Raises CannotRun unless the program exits 0 or 1."""
    variables = environment() | {"PYTHONPATH": os.pathsep.join(own_import_folders())}
    last_lines: deque[str] = deque(maxlen=MOST_LINES_IN_ERROR)
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as stdout,
        subprocess.Popen(
            [program(), *words],
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process,
    ):
        try:
            for line in process.stderr or ():
                last_lines.append(line)
                sys.stderr.write(line)
        except BaseException:
            # Asked in this way, it stops its workers and reports what it has.
            process.terminate()
            process.communicate()
            raise
        status = process.wait()
        if status < 0:
            last_lines.append(f"onnx-parity was ended by signal {-status}")
        if status not in (0, 1):
            raise CannotRun("".join(last_lines).strip())
        stdout.seek(0)
        return Ending(status, stdout.read())
