"""From an entry of planted.py to two files, and what other software says about them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import recipes
from forms import WORK, file_of, inputs_of, save
from oracles import (
    FLOAT16_MAX,
    Tensors,
    every_tensor,
    every_tensor_in_float16,
    lowest_sqnr,
    outputs_among,
    run,
)
from planted import Overflow, Variant

# Outputs that are further apart than this differ by more than the rounding of float32.
FLOAT32_SQNR = 100.0


@dataclass
class Pair:
    name: str
    model: str
    a: Path
    b: Path
    # The names that B's nodes and tensors had before they were renamed.
    old_names: dict[str, str]
    # By their old names.
    to_blame: list[str]
    # Of B's outputs, against those of the same form without the edit.
    change: float

    @property
    def folder(self) -> Path:
        return WORK / self.name

    def old_name(self, name: str) -> str:
        return self.old_names.get(name, name)


@cache
def sound_outputs(model: str, form: str = "f32") -> Tensors:
    return run(onnx.load(file_of(model, form)), inputs_of(model))


def pair_of(variant: Variant) -> Pair:
    b, path = onnx.load(file_of(variant.model, variant.form)), WORK / variant.name / "b.onnx"
    to_blame = variant.edit(b)
    old_names = save(b, path, variant.is_renamed)
    outputs = run(b, inputs_of(variant.model))
    change = lowest_sqnr(sound_outputs(variant.model, variant.form), outputs)
    return Pair(
        variant.name, variant.model, file_of(variant.model), path, old_names, to_blame, change
    )


def first_to_overflow(b: onnx.ModelProto, of_a: Tensors, of_b: Tensors) -> str | None:
    """A mask may reach infinity without harm, so A's huge values do not count."""
    for node in b.graph.node:
        for name in set(node.output) & of_a.keys():
            is_ordinary = np.abs(of_a[name]) < FLOAT16_MAX**2
            if of_b[name].dtype == np.float16 and np.isinf(of_b[name][is_ordinary]).any():
                return str(node.name)
    return None


def overflowing_pair_of(overflow: Overflow) -> Pair:
    a_path, b_path = (WORK / overflow.name / file for file in ("a.onnx", "b.onnx"))
    a, inputs = onnx.load(file_of(overflow.model)), inputs_of(overflow.model)
    overflow.rescaling(a)
    save(a, a_path)
    of_a, want = every_tensor(a, inputs), sound_outputs(overflow.model)
    if lowest_sqnr(want, of_a) < FLOAT32_SQNR:
        raise ValueError(f"{overflow.name}: the rescaling changes the outputs in float32")

    recipes.float16(b_path, a_path)
    b = onnx.load(b_path)
    of_b = every_tensor_in_float16(b, inputs)
    if (first := first_to_overflow(b, of_a, of_b)) != overflow.first_to_overflow:
        raise ValueError(f"{overflow.name}: the first node to overflow is {first}")
    change = lowest_sqnr(want, outputs_among(of_b, b))
    old_names = save(b, b_path, overflow.is_renamed)
    to_blame = [overflow.first_to_overflow]
    return Pair(overflow.name, overflow.model, a_path, b_path, old_names, to_blame, change)
