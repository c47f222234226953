"""The models that `compare` is measured on: three originals, their inputs, and converted forms."""

from pathlib import Path

import numpy as np
import onnx
import recipes
from edits import rename
from members import MEMBERS, MINILM, RESNET, Export, Hub, Recipe, Source
from oracles import Tensors
from sources import HOME, made, model_of

WORK = HOME / "conversions"

ORIGINALS: dict[str, Source] = {"minilm": MINILM, "resnet": RESNET, "whisper": Export("whisper")}

# The function of recipes.py that makes each form. `f32` is the original, and `int8` is published.
RECIPES = {
    "f16": "float16",
    "q4": "four_bits",
    "optimized": "optimized",
    "fused": "fused_bert",
    "qdq": "qdq",
    "qoperator": "qoperator",
}
PUBLISHED = {("minilm", "int8"): Hub(MINILM.repository, "onnx/model_quantized.onnx")}
QUANTIZED = ("int8", "q4", "qdq", "qoperator")


def file_of(model: str, form: str = "f32") -> Path:
    if (model, form) in PUBLISHED:
        return model_of(PUBLISHED[model, form])
    original = model_of(ORIGINALS[model])
    if form == "f32":
        return original
    recipe = Recipe(RECIPES[form], ORIGINALS[model])
    if any(member.source == recipe for member in MEMBERS):
        return model_of(recipe)
    write = getattr(recipes, recipe.function)
    return made(f"{model}-as-{form}", lambda path: write(path, original))


def inputs_of(model: str) -> Tensors:
    random = np.random.default_rng(1)
    if model == "resnet":
        return {"pixel_values": random.uniform(-1, 1, (1, 3, 64, 64)).astype(np.float32)}
    if model == "whisper":
        return {
            "input_features": random.uniform(-1, 1, (1, 80, 200)).astype(np.float32),
            # The prompt for an English transcript without times.
            "decoder_input_ids": np.array([[50258, 50259, 50359, 50363]]),
        }
    # Two short sentences. The second is padded, so that the mask has something to hide.
    ids = np.array(
        [[101, 1996, 4937, 2938, 2006, 1996, 13523, 102], [101, 2009, 2003, 24057, 1012, 102, 0, 0]]
    )
    return {
        "input_ids": ids,
        "attention_mask": (ids != 0).astype(np.int64),
        "token_type_ids": np.zeros_like(ids),
    }


def inputs_file(model: str) -> Path:
    path = WORK / f"{model}.npz"
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, allow_pickle=False, **inputs_of(model))
    return path


def save(model: onnx.ModelProto, path: Path, is_renamed: bool = False) -> dict[str, str]:
    """Returns the old name of each node and tensor that got a new one."""
    old_names = rename(model) if is_renamed else {}
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return old_names
