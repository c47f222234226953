"""Writes the expected outputs of the text cases, from two oracles that agree."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# ONNX Runtime sends telemetry unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
import spec_numpy
from case_data import Tensor, Value, decode, encode, is_float, to_text, type_name
from onnx.reference import ReferenceEvaluator

Feeds = dict[str, Value]

# Well inside what the harness allows, so that a pass does not depend on which oracle was kept.
RELATIVE_TOLERANCE = {"float64": 1e-11, "float32": 2e-5}


class Refusal(Exception):
    """The case's outputs cannot be trusted."""


@dataclass(frozen=True)
class Oracle:
    version: str
    run: Callable[[onnx.ModelProto, Feeds], Any]


def run_evaluator(model: onnx.ModelProto, feeds: Feeds) -> Any:
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(None, feeds)


def run_onnxruntime(model: onnx.ModelProto, feeds: Feeds) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


# Every case is put to these two. A case may excuse one of them, with a reason.
EXCUSABLE = {
    "onnx.reference": Oracle(onnx.__version__, run_evaluator),
    "onnxruntime": Oracle(onnxruntime.__version__, run_onnxruntime),
}
# This one takes the place of the excused one. Its version is that of the spec.
SUBSTITUTE = "spec_numpy"
ORACLES = {**EXCUSABLE, SUBSTITUTE: Oracle(onnx.__version__, spec_numpy.run)}


def as_value(result: Any) -> Value:
    if isinstance(result, list):
        return [as_value(item) for item in result]
    return None if result is None else np.asarray(result)


def tensors_agree(a: Tensor, b: Tensor) -> bool:
    name = type_name(a)
    if name != type_name(b) or a.shape != b.shape:
        return False
    if not is_float(name):
        return bool(np.array_equal(a, b))
    relative = RELATIVE_TOLERANCE.get(name, 0)
    return np.allclose(a.astype(float), b.astype(float), relative, relative * 1e-4, equal_nan=True)


def agree(a: Value, b: Value) -> bool:
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(agree, a, b))
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return tensors_agree(a, b)
    return a is None and b is None


def ask(oracle: Oracle, model: onnx.ModelProto, case: dict[str, Any]) -> Value | Exception:
    """The outputs for each data set, or why there are none."""
    all_feeds = [{k: decode(v) for k, v in data["inputs"].items()} for data in case["data_sets"]]
    try:
        return as_value([oracle.run(model, feeds) for feeds in all_feeds])
    except Exception as error:
        return error


def check_excuses(excused: dict[str, str]) -> None:
    for name, reason in excused.items():
        if name not in EXCUSABLE or not reason.strip():
            raise Refusal(f'"excused" takes one of {list(EXCUSABLE)} with a reason, not {name!r}')
    if excused.keys() == EXCUSABLE.keys():
        raise Refusal(
            f"it needs two oracles, and its excuses leave only {SUBSTITUTE}. "
            f"Change the model so that {' or '.join(EXCUSABLE)} gets it right."
        )


def trusted_oracles(excused: dict[str, str]) -> list[str]:
    return [name for name in (ORACLES if excused else EXCUSABLE) if name not in excused]


def outputs_of(name: str, model: onnx.ModelProto, case: dict[str, Any]) -> Value:
    answer = ask(ORACLES[name], model, case)
    if name == SUBSTITUTE and isinstance(answer, NotImplementedError):
        raise Refusal(
            f"it needs two oracles and has one, because in {name} {answer}. "
            f"Add that to expected/oracle/{name}/, working from the text of the spec, "
            "or change the model so that it does without."
        )
    if isinstance(answer, Exception):
        raise Refusal(f"{name} cannot run it: {answer}")
    return answer


def trusted_outputs(model: onnx.ModelProto, case: dict[str, Any], excused: dict[str, str]) -> Value:
    check_excuses(excused)
    first, second = trusted_oracles(excused)
    outputs = outputs_of(first, model, case)
    # This comes first, so that nobody extends the substitute for an excuse that is not needed.
    for name in excused:
        answer = ask(ORACLES[name], model, case)
        if not isinstance(answer, Exception) and agree(answer, outputs):
            raise Refusal(f"{name} is excused, but it agrees")
    answers = {first: outputs, second: outputs_of(second, model, case)}
    if not agree(answers[second], outputs):
        views = (f"\n  {who}: {json.dumps(encode(what))}" for who, what in answers.items())
        raise Refusal("the oracles disagree" + "".join(views))
    return outputs


def fill(model_path: Path, json_path: Path, check: bool) -> None:
    model = onnx.parser.parse_model(model_path.read_text(encoding="utf-8"))
    onnx.checker.check_model(model, full_check=True)
    case = json.loads(json_path.read_text(encoding="utf-8"))
    excused = case.get("origin", {}).get("excused", {})
    outputs = trusted_outputs(model, case, excused)
    origin = {
        "sources": {name: ORACLES[name].version for name in trusted_oracles(excused)},
        **({"excused": excused} if excused else {}),
    }
    names = [output.name for output in model.graph.output]
    stored = [[data.get("outputs", {}).get(name) for name in names] for data in case["data_sets"]]
    if agree(decode(stored), outputs) and case.get("origin") == origin:
        return
    if check:
        raise Refusal("its outputs or their origin are not what the oracles give")
    data_sets = [
        {"inputs": data["inputs"], "outputs": dict(zip(names, values, strict=True))}
        for data, values in zip(case.pop("data_sets"), encode(outputs), strict=True)
    ]
    filled = {"schema": 1, **case, "origin": origin, "data_sets": data_sets}
    json_path.write_text(to_text(filled) + "\n", encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every case")
    parser.add_argument("--check", action="store_true", help="fail where a file would change")
    parser.add_argument(
        "--root",
        type=Path,
        default=Path(__file__).resolve().parents[2],
        help="the folder that holds models/ and expected/models/",
    )
    arguments = parser.parse_args()
    models, data = arguments.root / "models", arguments.root / "expected" / "models"
    names = arguments.names or sorted({p.stem for p in [*models.glob("*/"), *data.glob("*.json")]})
    if not names:
        parser.error(f"there are no cases in {models}")
    refused = 0
    for name in names:
        try:
            fill(models / name / "model.onnxtxt", data / f"{name}.json", arguments.check)
        except Exception as error:
            refused += 1
            cause = error if isinstance(error, Refusal) else repr(error)
            print(f"{name}: {cause}", file=sys.stderr)
    print(f"{len(names) - refused} of {len(names)} cases have trusted outputs.")
    return 1 if refused else 0


if __name__ == "__main__":
    sys.exit(main())
