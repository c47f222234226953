"""Burn, behind the protocol of docs/protocol.md. It has no telemetry.

Usage: adapter.py HOME BACKEND. A model that compiler.py has not seen is compiled when it comes.
"""

import base64
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from compiler import Compiler, failure

Json = dict[str, Any]

TYPES = ["bool", "bfloat16", "float16", "float32", "float64"]
TYPES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


class Adapter:
    def __init__(self, home: Path, backend: str) -> None:
        self.compiler = Compiler(home)
        self.backend = backend
        self.programs: dict[str, tuple[subprocess.Popen[str], Any]] = {}
        self.program = ""
        self.outputs: list[Json] = []

    def start(self, program: str) -> None:
        # Each holds a device, so only a few are kept.
        while len(self.programs) >= 3:
            oldest, _ = self.programs.pop(next(iter(self.programs)))
            oldest.kill()
            oldest.wait()
        log = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        pipe, words = subprocess.PIPE, [program, self.backend]
        process = subprocess.Popen(
            words, stdin=pipe, stdout=pipe, stderr=log, env=self.compiler.env, text=True
        )
        self.programs[program] = process, log

    def ask(self, program: str, request: Json) -> Json:
        if program not in self.programs:
            self.start(program)
        process, log = self.programs[program]
        assert process.stdin and process.stdout
        log.truncate(0)
        print(json.dumps(request), file=process.stdin, flush=True)
        line = next((line for line in process.stdout if line.startswith("reply ")), None)
        log.seek(0)
        printed = log.read()
        # A kernel that panics on the device's own thread leaves its output unwritten.
        if line and "panicked at" not in printed:
            return dict(json.loads(line.removeprefix("reply ")))
        del self.programs[program]
        if line:
            process.kill()
        if (status := process.wait()) < 0 and not line:
            sys.stderr.write(printed)
            os.kill(os.getpid(), -status)
        return failure("panic", printed)

    def hello(self) -> Json:
        device = self.ask(self.compiler.build["no_models"], {})
        if "device" not in device:
            return device
        return {
            "protocol": 1,
            "name": "Burn",
            "version": self.compiler.build["version"],
            "device": device["device"],
            "driver": self.backend,
            "storage": device["storage"],
            "types": TYPES,
        }

    def prepare(self, request: Json) -> Json:
        files = {name: base64.b64decode(data) for name, data in request["external_data"].items()}
        folder = self.compiler.add(base64.b64decode(request["model"]), files)
        if not self.compiler.outcome(folder):
            self.compiler.compile([folder])
        outcome = self.compiler.outcome(folder) or {}
        if "program" not in outcome:
            return outcome
        self.program, self.outputs = outcome["program"], request["outputs"]
        return self.ask(self.program, {"load": folder.name, "weights": str(folder / "model.bpk")})

    def run(self, request: Json) -> Json:
        reply = self.ask(self.program, {"inputs": request["inputs"]})
        # Burn has no rank 0, and holds a scalar in a vector.
        for output, port in zip(reply.get("outputs", []), self.outputs, strict=False):
            if output["shape"] == [1] and port.get("shape") == []:
                output["shape"] = []
        return reply

    def answer(self, request: Json) -> Json:
        if request["do"] == "hello":
            return self.hello()
        if request["do"] == "prepare":
            return self.prepare(request)
        return self.run(request) if request["do"] == "run" else {}


def main() -> None:
    adapter = Adapter(Path(sys.argv[1]), sys.argv[2])
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = adapter.answer(request)
        except (OSError, RuntimeError, ValueError) as error:
            reply = {"error": str(error)}
        print(json.dumps(reply | {"reply_to": request["id"]}), flush=True)


if __name__ == "__main__":
    main()
