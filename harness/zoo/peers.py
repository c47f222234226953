"""The same planted faults, looked for with Polygraphy and ONNX Runtime's quantisation debugger.

Neither names a node. Each lists the SQNR of tensors, so its list is read here in three ways.
"""

import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import onnx
from forms import file_of, inputs_file
from measure import Word
from pairs import Pair, pair_of
from planted import FAULTS
from scores import answer_for, quoted
from sources import HERE

JOBS = ("resnet-qdq-saturated", "resnet-qdq-weight-scale", "minilm-f16-transposed")
THRESHOLD = 20
WORSE_BY = 3

Listing = dict[str, float]
Row = dict[str, str]


def polygraphy_listing(log: str) -> Listing:
    """It pairs by position the tensors that it cannot pair by name. Those are left out."""
    comparison = r"Comparing Output: '([^']+)' [^\n]* with '\1' [^\n]*\n[^\n]*SNR: (\S+) dB"
    return {name: float(sqnr) for name, sqnr in re.findall(comparison, log)}


def debugger_listing(log: str) -> Listing:
    return {name: float(sqnr) for name, sqnr in map(str.split, log.splitlines())}


@dataclass(frozen=True)
class Peer:
    name: str
    script: Path
    interpreter: Word
    options: tuple[str, ...]
    read: Callable[[str], Listing]
    forms: tuple[str, ...]

    def listing(self, a: Path, b: Path, inputs: Path) -> tuple[Listing, float]:
        command = [self.interpreter, self.script, a, b, inputs, *self.options]
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            finished = subprocess.run(
                command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
            )
            seconds = time.perf_counter() - start
        if not (listing := self.read(finished.stdout)):
            raise RuntimeError(f"{self.name} compared no tensor:\n{finished.stderr[-2000:]}")
        return listing, seconds

    def lines(self) -> int:
        """Of code, with a continued line counted once."""
        text = re.sub(r'(?s)""".*?"""|\\\n', "", self.script.read_text())
        return sum(1 for line in text.splitlines() if line and not line.startswith("#"))


PEERS = [
    Peer(
        "Polygraphy",
        HERE / "peer_polygraphy.sh",
        "bash",
        (str(THRESHOLD),),
        polygraphy_listing,
        ("qdq", "f16"),
    ),
    Peer(
        "ONNX Runtime's debugger",
        HERE / "peer_qdq_debugger.py",
        sys.executable,
        (),
        debugger_listing,
        ("qdq",),
    ),
]


def judge_of(pair: Pair) -> Callable[[str | None], str]:
    """A quantiser names its tensors by adding a suffix to those of the float model."""
    nodes = onnx.load(pair.b).graph.node
    blamed = [name for node in nodes if node.name in pair.to_blame for name in node.output]
    following = [name for node in nodes if set(node.input) & set(blamed) for name in node.output]

    def judged(tensor: str | None) -> str:
        if tensor is None:
            return "nothing"
        if any(name == tensor or name.startswith(f"{tensor}_") for name in blamed):
            return f"`{tensor}` (right)"
        return f"`{tensor}` ({'the next node' if tensor in following else 'wrong'})"

    return judged


def readings(names: list[str], faulty: Listing, sound: Listing) -> dict[str, str | None]:
    """The names are in the graph's order."""
    under = (name for name in names if faulty[name] < THRESHOLD)
    worse = (name for name in names if faulty[name] < sound[name] - WORSE_BY)
    return {
        "Lowest SQNR": min(names, key=faulty.__getitem__),
        f"First under {THRESHOLD} dB": next(under, None),
        "First worse than without the fault": next(worse, None),
    }


def peer_rows(peer: Peer, pair: Pair, form: str) -> list[Row]:
    inputs, graph = inputs_file(pair.model), onnx.load(pair.a).graph
    faulty, seconds = peer.listing(pair.a, pair.b, inputs)
    sound, _ = peer.listing(pair.a, file_of(pair.model, form), inputs)
    in_order = dict.fromkeys(name for node in graph.node for name in [*node.input, *node.output])
    listed = [name for name in in_order if name in faulty and not math.isnan(faulty[name])]
    weights = {tensor.name for tensor in graph.initializer}
    lists = {
        "weights": [name for name in listed if name in weights],
        "activations": [name for name in listed if name not in weights],
    }
    judged = judge_of(pair)
    return [
        {"Tool": peer.name, "Seconds": f"{seconds:.1f}", "List": f"{len(names)} {kind}"}
        | {heading: judged(name) for heading, name in readings(names, faulty, sound).items()}
        for kind, names in lists.items()
        if names
    ]


@dataclass
class Contest:
    name: str
    about: str
    ours: str
    rows: list[Row]


def contest(name: str) -> Contest:
    (variant,) = (fault for fault in FAULTS if fault.name == name)
    pair = pair_of(variant)
    answer = answer_for(pair)
    ours = (
        f"In {answer.seconds:.1f} seconds, `compare` names {quoted(answer.node)}, which is "
        f"{'right' if answer.node in pair.to_blame else 'wrong'}. "
        f"It says:\n\n```text\n{answer.result['message']}\n```"
    )
    able = [peer for peer in PEERS if variant.form in peer.forms]
    rows = [row for peer in able for row in peer_rows(peer, pair, variant.form)]
    about = f"{variant.about}, in {' and '.join(map(quoted, pair.to_blame))}."
    return Contest(name, about, ours, rows)
