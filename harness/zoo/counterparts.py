"""Which tensors of a converted model stand for which of the original, without asking `compare`."""

from collections import defaultdict
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from oracles import FLOAT16_MAX, Tensors, every_tensor, sqnr

# A kept name is believed unless the values are unrelated. Quantisation does get this noisy.
NAMED_COSINE = 0.5
# A new name has only its values to show, so they must be as close as float16 leaves them.
UNNAMED_SQNR = 40.0


def flat(values: NDArray[Any]) -> NDArray[np.float64]:
    """A mask's lowest float32 becomes the lowest float16, as it does in a converter."""
    return np.clip(values.astype(np.float64).ravel(), -FLOAT16_MAX, FLOAT16_MAX) + 0.0


def variable_tensors(model: onnx.ModelProto) -> list[str]:
    """The node outputs that depend on the model's inputs, if only on their shapes."""
    inputs = {port.name for port in model.graph.input}
    reached = set(inputs)
    for node in model.graph.node:
        if reached.intersection(node.input):
            reached.update(name for name in node.output if name)
    return sorted(reached - inputs)


def are_related(a: NDArray[np.float64], b: NDArray[np.float64]) -> bool:
    if a.size != b.size:
        return False
    lengths = np.linalg.norm(a) * np.linalg.norm(b)
    return np.array_equal(a, b) or bool(lengths and a @ b >= NAMED_COSINE * lengths)


def closest(values: NDArray[np.float64], candidates: Tensors) -> str | None:
    scores = {name: sqnr(a, values) for name, a in candidates.items() if a.size == values.size}
    best = max(scores, key=lambda name: scores[name], default=None)
    return best if best and scores[best] >= UNNAMED_SQNR else None


class Truth:
    def __init__(self, a: onnx.ModelProto, b: onnx.ModelProto, inputs: Tensors) -> None:
        all_of_a, of_b = every_tensor(a, inputs), every_tensor(b, inputs)
        of_a = {name: flat(all_of_a[name]) for name in [*inputs, *variable_tensors(a)]}
        equals = defaultdict(set)
        for name, values in of_a.items():
            equals[values.tobytes()].add(name)

        self.variable = variable_tensors(b)
        self.floats = {name for name in self.variable if of_b[name].dtype.kind == "f"}
        # For each tensor of B that has a counterpart, every tensor of A that is a right answer.
        self.counterparts: dict[str, set[str]] = {}
        for name in self.variable:
            values = flat(of_b[name])
            if name in of_a and are_related(of_a[name], values):
                found: str | None = name
            else:
                # A few equal numbers, such as a zero point and a length, may be a coincidence.
                found = closest(values, of_a) if values.size > 4 else None
            if found:
                self.counterparts[name] = equals[of_a[found].tobytes()]
