"""Plants a small fault in random nodes of shipped models, and asks a plain `run` for the node."""

import argparse
import json
import logging
import math
import random
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import onnx
from checks import run_program
from members import DISTILBERT, MEMBERS, MINILM, PROMPT, RESNET, SENTENCE, Export, Source
from sources import HERE, HOME, converted, model_of
from tables import machine, table

RESULTS = HOME / "node-faults"
SMOLLM2 = Export("smollm2")
# Ops whose float results are computed, and that no model has few of.
SITES = {"MatMul", "MatMulNBits", "Gemm", "Conv", "Add", "Mul", "Div", "Softmax", "Erf", "Sigmoid"}
SITES |= {"Relu", "LayerNormalization", "SkipSimplifiedLayerNormalization", "GroupQueryAttention"}
FACTORS = {"f32": 1 + 1e-5}
USUAL_FACTOR = 1.01


@dataclass(frozen=True)
class Form:
    source: Source
    recipe: str = ""  # A function of recipes.py.
    dims: tuple[tuple[str, int], ...] = ()

    def file(self, name: str) -> Path:
        original = model_of(self.source)
        return converted(name, self.recipe, original) if self.recipe else original


def forms_of(name: str, source: Source, dims: dict[str, int], **recipes: str) -> dict[str, Form]:
    every = {"f32": "", "f16": "float16"} | recipes
    return {f"{name}-{form}": Form(source, how, tuple(dims.items())) for form, how in every.items()}


PUBLISHED = {member.name: Form(member.source, "", tuple(member.dims.items())) for member in MEMBERS}
FORMS = (
    forms_of("minilm", MINILM, SENTENCE, q4="four_bits")
    | forms_of("distilbert", DISTILBERT, SENTENCE, int8="dynamic", q4="four_bits")
    | forms_of("resnet", RESNET, {}, int8="qdq_with_small_biases")
    | forms_of("smollm2", SMOLLM2, PROMPT, int8="dynamic")
    | {name: PUBLISHED[name] for name in ("minilm-int8", "smollm2-q4")}
)


@dataclass
class Score:
    verdict: str  # With no fault.
    resolution: float
    planted: int
    caught: int
    named: int
    seconds: float  # With no fault.
    misses: list[str]


def sites_of(model: Path) -> list[tuple[onnx.NodeProto, str]]:
    """Each with the type of its result. They all depend on the values of an input."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(model, load_external_data=False)).graph
    types = {v.name: v.type.tensor_type.elem_type for v in [*graph.value_info, *graph.output]}
    floats = {onnx.TensorProto.FLOAT: "float32", onnx.TensorProto.FLOAT16: "float16"}
    live = {port.name for port in graph.input if "mask" not in port.name}
    sites = []
    for node in graph.node:
        if node.op_type == "Shape" or live.isdisjoint(node.input):
            continue
        live.update(node.output)
        # Inference knows none of ONNX Runtime's own ops, nor what follows one.
        kind = types.get(node.output[0]) or onnx.TensorProto.FLOAT
        if node.op_type in SITES and kind in floats:
            sites.append((node, floats[kind]))
    return sites


def score(name: str, count: int, seed: int) -> Score:
    model = FORMS[name].file(name)
    factor = FACTORS.get(name.rpartition("-")[2], USUAL_FACTOR)

    def run(output: str, fault: str) -> tuple[Any, float]:
        options = {"node": output, "fault": fault, "optimize": 1}
        (result,), cost = run_program(
            "run",
            dict(FORMS[name].dims),
            model,
            RESULTS / name,
            "--backend=faulty=python:planted_fault",
            *(f"--backend-option=faulty.{key}={value}" for key, value in options.items()),
        )
        return result, cost.seconds

    sound, seconds = run("none", "1")
    found = Score(sound["verdict"], sound.get("resolution", math.nan), 0, 0, 0, seconds, [])
    sites = sites_of(model)
    for node, dtype in random.Random(seed).sample(sites, min(count, len(sites))):
        result, _ = run(node.output[0], f"{factor}:{dtype}")
        is_caught = result["verdict"] == "mismatch"
        is_named = is_caught and (result["node"] or {}).get("name") == node.name
        found.planted += 1
        found.caught += is_caught
        found.named += is_named
        if not is_named:
            found.misses.append(f"`{node.name}`: {result['verdict']}")
    return found


def publish() -> None:
    files = {name: RESULTS / f"{name}.json" for name in sorted(FORMS)}
    scores = {name: Score(**json.loads(file.read_text())) for name, file in files.items()}
    rows = (
        [name, s.verdict, f"{s.resolution:.1e}", f"{s.seconds:.1f}"]
        + [str(count) for count in (s.planted, s.caught, s.named)]
        for name, s in scores.items()
    )
    headings = ["Model", "With no fault", "Resolution", "Seconds", "Faults", "Caught", "Named"]
    misses = "".join(f"\n- {name}: {miss}" for name, s in scores.items() for miss in s.misses)
    (HERE.parents[1] / "reports" / "node-faults.md").write_text(f"""# A small fault in one node

`ci/zoo --faults --publish` wrote this page, on {machine()}. The backend is ONNX Runtime with its
optimisations, and the command is a plain `run` on seeded inputs. One random node's result is too
large by 1e-5 in the `f32` forms, and by 1% in the others. Seconds are those of one run with
none, and vary with whatever else the machine does.

{table(headings, rows)}
{misses}
""")


def main() -> int:
    parser = argparse.ArgumentParser("ci/zoo --faults", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"Default: {', '.join(FORMS)}.")
    parser.add_argument("--count", type=int, default=20, help="Faults in each model.")
    parser.add_argument("--seed", type=int, default=0, help="It chooses the nodes.")
    parser.add_argument("--resume", action="store_true", help="Keep the models that have a score.")
    parser.add_argument("--publish", action="store_true", help="Then write reports/node-faults.md.")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(FORMS):
        parser.error(f"there is no {', '.join(sorted(unknown))}")
    logging.disable(logging.WARNING)  # The quantisers log each node.
    is_right = True
    for name in arguments.names or FORMS:
        file = RESULTS / f"{name}.json"
        if not (arguments.resume and file.exists()):
            file.write_text(json.dumps(asdict(score(name, arguments.count, arguments.seed))))
        found = Score(**json.loads(file.read_text()))
        print(name, found, flush=True)
        is_right &= found.verdict == "pass" and not found.misses
    if arguments.publish:
        publish()
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
