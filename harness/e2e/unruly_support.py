"""A backend that misbehaves as a process, and ways to watch a run that is going on."""

import os
import subprocess
import sys
import time
from pathlib import Path

from support import PROGRAM, environment, f32, write_case

ENV = {
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    "PYTHONDONTWRITEBYTECODE": "1",
}
UNRULY = ("--backend", "unruly=python:unruly.py")

MODULE = """
import os, sys, time

def leave_a_daemon():
    "It holds every descriptor, in a session of its own, and its parent is gone."
    if os.fork() == 0:
        os.setsid()
        if pid := os.fork():
            with open("daemons", "a") as file:
                print(pid, file=file)
        else:
            time.sleep(100)
        os._exit(0)
    os.wait()

def hang():
    open("hanging", "w").close()
    time.sleep(100)

class Prepared:
    def run(self, inputs):
        FAULT
        return [-inputs[0]]

def prepare(model, device):
    return Prepared()
"""


def neg_case(folder):
    model = "g (float[1] x) => (float[1] y) { y = Neg(x) }"
    return write_case(folder, model, [f32(1)], [f32(-1)])


def unruly(folder, fault):
    """Writes the backend, and returns a case for it."""
    (folder / "unruly.py").write_text(MODULE.replace("FAULT", fault))
    return neg_case(folder / "suite/neg")


def start(folder, *arguments, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    words = [PROGRAM, *map(str, arguments)]
    return subprocess.Popen(words, cwd=folder, env=environment(**ENV), **quiet | options)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def living_daemons(folder):
    pids = (folder / "daemons").read_text().split()
    assert pids
    return [pid for pid in pids if Path("/proc", pid).exists()]
