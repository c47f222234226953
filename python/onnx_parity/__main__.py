"""The commands that the wheel puts on PATH. Each becomes the program that it stands for."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from ._program import environment, program


def become(*words: str | Path) -> NoReturn:
    # Python ignores these two, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(words[0], [*map(str, words), *sys.argv[1:]], environment())


def main() -> NoReturn:
    become(program())


def primitives() -> NoReturn:
    become(program().with_name("onnx-parity-primitives"))


def adapters() -> NoReturn:
    become(sys.executable, "-B", program().parents[1] / "share/onnx-parity/adapters/installer.py")


if __name__ == "__main__":
    main()
