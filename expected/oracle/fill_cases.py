"""Writes the expected outputs of the text cases, from two sources outside this project."""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from case_data import Tensor, Value, decode, encode, is_float, to_text, type_name
from onnx.reference import ReferenceEvaluator

Feeds = dict[str, Value]

# Well inside what the harness allows, so that a pass does not depend on which source was kept.
RELATIVE_TOLERANCE = {"float64": 1e-11, "float32": 2e-5}


class Refusal(Exception):
    """The case's outputs cannot be trusted."""


@dataclass(frozen=True)
class Source:
    version: str
    run: Callable[[onnx.ModelProto, Feeds], Any]


def run_reference(model: onnx.ModelProto, feeds: Feeds) -> Any:
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(None, feeds)


def run_onnxruntime(model: onnx.ModelProto, feeds: Feeds) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


SOURCES = {
    "onnx.reference": Source(onnx.__version__, run_reference),
    "onnxruntime": Source(onnxruntime.__version__, run_onnxruntime),
}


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


def ask(source: Source, model: onnx.ModelProto, case: dict[str, Any]) -> Value | Exception:
    """The outputs for each data set, or why there are none."""
    all_feeds = [{k: decode(v) for k, v in data["inputs"].items()} for data in case["data_sets"]]
    try:
        return as_value([source.run(model, feeds) for feeds in all_feeds])
    except Exception as error:
        return error


def trusted_outputs(model: onnx.ModelProto, case: dict[str, Any], excused: dict[str, str]) -> Value:
    for name, reason in excused.items():
        if name not in SOURCES or not reason.strip():
            raise Refusal(f'"excused" takes one of {list(SOURCES)} with a reason, not {name!r}')
    answers = {name: ask(source, model, case) for name, source in SOURCES.items()}
    trusted: dict[str, Value] = {}
    for name, answer in answers.items():
        if name in excused:
            continue
        if isinstance(answer, Exception):
            raise Refusal(f"{name} cannot run it: {answer}")
        trusted[name] = answer
    if not trusted:
        raise Refusal("every source is excused")
    outputs = next(iter(trusted.values()))
    for name, answer in answers.items():
        matches = not isinstance(answer, Exception) and agree(answer, outputs)
        if name in excused and matches:
            raise Refusal(f"{name} is excused, but it agrees")
        if name in trusted and not matches:
            views = (f"\n  {who}: {json.dumps(encode(what))}" for who, what in trusted.items())
            raise Refusal("the sources disagree" + "".join(views))
    return outputs


def fill(model_path: Path, json_path: Path, check: bool) -> None:
    model = onnx.parser.parse_model(model_path.read_text(encoding="utf-8"))
    onnx.checker.check_model(model, full_check=True)
    case = json.loads(json_path.read_text(encoding="utf-8"))
    excused = case.get("origin", {}).get("excused", {})
    outputs = trusted_outputs(model, case, excused)
    origin = {
        "sources": {name: s.version for name, s in SOURCES.items() if name not in excused},
        **({"excused": excused} if excused else {}),
    }
    names = [output.name for output in model.graph.output]
    stored = [[data.get("outputs", {}).get(name) for name in names] for data in case["data_sets"]]
    if agree(decode(stored), outputs) and case.get("origin") == origin:
        return
    if check:
        raise Refusal("its outputs or their origin are not what the sources give")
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
