"""Judges what `compare` says about each pair of planted.py. A score is a row of a table."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import onnx
import recipes
from compare_command import Answer, compare
from counterparts import Truth
from forms import QUANTIZED, file_of, inputs_file, inputs_of
from oracles import every_tensor_in_float16, lowest_sqnr, outputs_among
from pairs import FLOAT32_SQNR, Pair, overflowing_pair_of, pair_of, sound_outputs
from planted import Overflow, Variant

LEAST_LINED_UP = 0.9
# Outputs that are further apart than this differ by more than the rounding of float16.
FLOAT16_SQNR = 40.0


@dataclass
class Score:
    name: str
    is_right: bool
    cells: dict[str, str]  # By their headings.
    answer: Answer
    notes: list[str] = field(default_factory=list)


def decibels(value: float) -> str:
    return "none" if np.isnan(value) else f"{value:.1f}".replace("inf", "∞")


def quoted(node: str) -> str:
    return f"`{node}`" if node else "no node"


def seconds_of(answer: Answer) -> dict[str, str]:
    return {"Seconds": f"{answer.seconds:.1f}"}


def answer_for(pair: Pair, *options: str) -> Answer:
    return compare(pair.a, pair.b, inputs_file(pair.model), pair.folder / "report", *options)


def least_sqnr(form: str) -> float:
    """Of two models that are equivalent."""
    return FLOAT16_SQNR if form == "f16" else FLOAT32_SQNR


@cache
def truth_of(model: str, form: str) -> Truth:
    return Truth(onnx.load(file_of(model)), onnx.load(file_of(model, form)), inputs_of(model))


def lining_up(variant: Variant) -> list[Score]:
    pair, truth = pair_of(variant), truth_of(variant.model, variant.form)
    # The counterparts and the SQNR that it is held to are those of the given input.
    answer, known = answer_for(pair, "--no-variations"), truth.counterparts
    said = {
        pair.old_name(layer["tensor"]): layer["counterpart"]
        for layer in answer.part("layers") or []
        if layer.get("counterpart")
    }
    right = {name for name in known if said.get(name) in known[name]}
    wrong = sorted((known.keys() & said.keys()) - right)
    floats = truth.floats & known.keys()
    expected = "mismatch, precision" if variant.form in QUANTIZED else "pass"
    independent = lowest_sqnr(
        sound_outputs(variant.model), sound_outputs(variant.model, variant.form)
    )
    cells = {
        "Verdict": answer.verdict,
        "SQNR": decibels(answer.lowest("sqnr")),
        "SQNR on ONNX Runtime": decibels(independent),
        "Cosine": f"{answer.lowest('cosine'):.7f}",
        "Tensors": str(len(truth.variable)),
        "With a counterpart": str(len(known)),
        "Lined up": f"{len(right) / len(known):.1%}",
        "Floats lined up": f"{len(right & floats) / len(floats):.1%}",
        "Wrong": str(len(wrong)),
        "Extra": str(len(said.keys() & set(truth.variable) - known.keys())),
    }
    is_right = answer.verdict == expected and len(right) >= LEAST_LINED_UP * len(known)
    notes = [f"{name} is wrongly lined up with {said[name]}" for name in wrong[:5]]
    notes += [f"{name} is not lined up" for name in sorted(known.keys() - said.keys())[:5]]
    return [Score(variant.name, is_right, cells | seconds_of(answer), answer, notes)]


def blame(pair: Pair, about: str, form: str) -> Score:
    if pair.change >= least_sqnr(form):
        raise ValueError(f"{pair.name}: the fault does not change the outputs")
    answer = answer_for(pair)
    named = pair.old_name(answer.node)
    is_right = answer.result["verdict"] == "mismatch" and named in pair.to_blame
    cells = {
        "B": f"{form}, renamed" if pair.old_names else form,
        "Fault": about,
        "Change": decibels(pair.change),
        "Verdict": answer.verdict,
        "`compare` names": quoted(named),
    }
    notes = [f"the fault is in {' or '.join(map(quoted, pair.to_blame))}"]
    return Score(pair.name, is_right, cells | seconds_of(answer), answer, notes)


def fault(variant: Variant) -> list[Score]:
    return [blame(pair_of(variant), variant.about, variant.form)]


def repair(pair: Pair, before: Answer) -> Score:
    proposal = before.part("proposal") or {}
    nodes = [node["name"] for node in proposal.get("nodes", [])]
    path = pair.folder / "repaired.onnx"
    recipes.float16(path, pair.a, nodes)
    repaired = onnx.load(path)
    outputs = outputs_among(every_tensor_in_float16(repaired, inputs_of(pair.model)), repaired)
    independent = lowest_sqnr(sound_outputs(pair.model), outputs)
    answer = compare(pair.a, path, inputs_file(pair.model), pair.folder / "repaired")
    cells = {
        "Kept in float32": ", ".join(node["op"] for node in proposal.get("nodes", [])) or "nothing",
        "Before": decibels(pair.change),
        "Promised": decibels(float(proposal.get("sqnr", "nan"))),
        "After": decibels(independent),
        "After, by `compare`": decibels(answer.lowest("sqnr")),
        "Verdict": answer.verdict,
    }
    is_right = answer.passed and independent >= FLOAT16_SQNR
    return Score(pair.name, is_right, cells, answer, [f"the proposal is {nodes}"])


def overflow(case: Overflow) -> list[Score]:
    pair = overflowing_pair_of(case)
    blamed = blame(pair, f"Overflow. {case.about}", "f16")
    return [blamed, repair(pair, blamed.answer)]


def equivalent(variant: Variant) -> list[Score]:
    pair = pair_of(variant)
    if pair.change < least_sqnr(variant.form):
        raise ValueError(f"{pair.name}: the rewrite changes the outputs")
    answer = answer_for(pair)
    cells = {
        "B": f"{variant.form}, renamed" if variant.is_renamed else variant.form,
        "Rewrite": variant.about,
        "Verdict": answer.verdict,
        "SQNR": decibels(answer.lowest("sqnr")),
    }
    return [Score(pair.name, answer.passed, cells | seconds_of(answer), answer)]
