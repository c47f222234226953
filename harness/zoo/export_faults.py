"""Plants faults in exports of real architectures, and asks `check_export` for the submodule.

It runs in the environment of pytorch.yml. Each fault is a change to a copy of the module, which is
then exported and held to the original.
"""

import argparse
import copy
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import timm
import torch
import transformers
from onnx_parity import ExportError, check_export


def eps(value: float) -> Callable[[Any], None]:
    return lambda part: setattr(part, "eps", value)


def weight(change: Callable[[Any], Any]) -> Callable[[Any], None]:
    return lambda part: setattr(part.weight, "data", change(part.weight.data).contiguous())


CHANGES: dict[str, Callable[[Any], object]] = {
    "epsilon 1e-3": eps(1e-3),
    "epsilon 1e-5": eps(1e-5),
    "weight times 1.001": weight(lambda w: w * 1.001),
    "weight transposed": weight(lambda w: w.transpose(-1, -2)),
    "weight reversed": weight(lambda w: w.flip(-1)),
    "weight in float16": weight(lambda w: w.half().float()),
    "bias lost": lambda part: part.bias.data.zero_(),
    "tanh GELU": lambda part: setattr(part, "act", torch.nn.GELU("tanh")),
    "ReLU for it": lambda part: setattr(part, "forward", torch.relu),
    "reflected padding": lambda part: setattr(part, "padding_mode", "reflect"),
    "unscaled scores": lambda part: setattr(part, "scale_attn_weights", False),
    "scores times 1.1": lambda part: setattr(part, "scaling", part.scaling * 1.1),
}


@dataclass(frozen=True)
class Architecture:
    load: Callable[[], tuple[Any, dict[str, Any]]]
    faults: list[tuple[str, str]]
    axes: dict[str, dict[int, str]]


def text_model(name: str, **config: Any) -> tuple[Any, dict[str, Any]]:
    module = transformers.AutoModel.from_pretrained(name, attn_implementation="eager", **config)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    return module, dict(tokenizer("A false pass is the worst bug of all.", return_tensors="pt"))


def resnet() -> tuple[Any, dict[str, Any]]:
    return timm.create_model("resnet18.a1_in1k", pretrained=True), {"x": torch.randn(1, 3, 64, 64)}


def dinov2() -> tuple[Any, dict[str, Any]]:
    name = "facebook/dinov2-small"
    module = transformers.AutoModel.from_pretrained(name, attn_implementation="eager")
    return module, {"pixel_values": torch.randn(1, 3, 56, 56)}


def whisper() -> tuple[Any, dict[str, Any]]:
    """Its encoder, with the first 50 of its positions."""
    name = "openai/whisper-tiny"
    module = transformers.AutoModel.from_pretrained(name, attn_implementation="eager").encoder
    module.embed_positions.weight = torch.nn.Parameter(module.embed_positions.weight[:50])
    module.config.max_source_positions = 50
    return module, {"input_features": torch.randn(1, 80, 100)}


TOKENS = {name: {1: "length"} for name in ("input_ids", "attention_mask")}
ARCHITECTURES = {
    "distilbert": Architecture(
        lambda: text_model("distilbert/distilbert-base-uncased"),
        [
            ("transformer.layer.3.sa_layer_norm", "epsilon 1e-5"),
            ("transformer.layer.1.attention.k_lin", "weight transposed"),
            ("transformer.layer.4.ffn.lin1", "weight times 1.001"),
            ("transformer.layer.2.ffn.activation", "tanh GELU"),
            ("transformer.layer.5.ffn.lin2", "bias lost"),
            ("embeddings.word_embeddings", "weight in float16"),
        ],
        TOKENS,
    ),
    "distilgpt2": Architecture(
        lambda: text_model("distilbert/distilgpt2", use_cache=False),
        [
            ("h.2.ln_2", "epsilon 1e-3"),
            ("h.4.attn.c_proj", "weight transposed"),
            ("h.1.attn", "unscaled scores"),
            ("h.3.mlp.act", "ReLU for it"),
            ("h.0.mlp.c_fc", "weight in float16"),
            ("h.5.attn.c_attn", "bias lost"),
        ],
        TOKENS,
    ),
    "resnet18": Architecture(
        resnet,
        [
            ("layer2.0.bn1", "epsilon 1e-3"),
            ("layer3.1.conv2", "weight transposed"),
            ("layer1.1.conv1", "reflected padding"),
            ("layer4.0.downsample.0", "weight in float16"),
            ("layer2.1.bn2", "bias lost"),
            ("fc", "weight times 1.001"),
        ],
        {"x": {0: "batch"}},
    ),
    "dinov2": Architecture(
        dinov2,
        [
            ("encoder.layer.7.norm1", "epsilon 1e-3"),
            ("encoder.layer.2.attention.attention.value", "weight transposed"),
            ("encoder.layer.5.attention.attention", "scores times 1.1"),
            ("encoder.layer.10.mlp.activation", "tanh GELU"),
            ("embeddings.patch_embeddings.projection", "weight reversed"),
            ("encoder.layer.11.mlp.fc2", "weight times 1.001"),
        ],
        {"pixel_values": {0: "batch"}},
    ),
    "whisper": Architecture(
        whisper,
        [
            ("layers.1.final_layer_norm", "epsilon 1e-3"),
            ("conv2", "weight reversed"),
            ("layers.2.self_attn", "scores times 1.1"),
            ("layers.0.activation_fn", "ReLU for it"),
            ("layers.3.self_attn.v_proj", "bias lost"),
            ("layers.2.fc1", "weight times 1.001"),
        ],
        {"input_features": {0: "batch"}},
    ),
}


def outcome(module: Any, inputs: dict[str, Any], **options: Any) -> tuple[str, float]:
    start = time.perf_counter()
    try:
        check_export(module, inputs, **options)
        named = "pass"
    except ExportError as error:
        print(error, file=sys.stderr)
        named = str(error.submodule) if error.fault == "export" else error.fault
    return named, time.perf_counter() - start


def rows_of(name: str, folder: Path) -> Iterator[tuple[bool, list[str]]]:
    torch.manual_seed(0)
    architecture = ARCHITECTURES[name]
    module, inputs = architecture.load()
    module.eval()
    older = {"dynamo": False, "input_names": list(inputs), "dynamic_axes": architecture.axes}
    newer = {"dynamo": True, "verbose": False}
    exporters: dict[str, dict[str, Any]] = {"TorchScript": older, "dynamo": newer}
    for exporter, settings in exporters.items():
        named, seconds = outcome(module, inputs, export=settings)
        yield named == "pass", [name, exporter, "none", "", named, f"{seconds:.0f}"]
    for number, (submodule, change) in enumerate(architecture.faults):
        exporter = "dynamo" if number % 3 == 0 else "TorchScript"
        other = copy.deepcopy(module)
        CHANGES[change](other.get_submodule(submodule))
        torch.onnx.export(other, (), folder / "m.onnx", kwargs=inputs, **exporters[exporter])
        named, seconds = outcome(module, inputs, model=folder / "m.onnx", no_variations=True)
        cells = [name, exporter, change, f"`{submodule}`", f"`{named}`", f"{seconds:.0f}"]
        yield named == submodule, cells


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=list(ARCHITECTURES))
    parser.add_argument("--table", type=Path)
    arguments = parser.parse_args()
    lines, misses = [], 0
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.names or ARCHITECTURES:
            for is_right, cells in rows_of(name, Path(folder)):
                lines.append(f"| {' | '.join(cells)} | {'yes' if is_right else 'no'} |")
                misses += not is_right
                print(lines[-1], flush=True)
    if arguments.table:
        arguments.table.write_text(page(lines))
    return 1 if misses else 0


def page(lines: list[str]) -> str:
    rows = "\n".join(lines)
    return f"""# Faults in PyTorch exports

`ci/zoo --exports --publish` wrote this page, with PyTorch {torch.__version__} and transformers
{transformers.__version__}. Each fault is a change to a copy of the module, whose export is then
given to `check_export` with the original and `no_variations=True`. A row with no fault has the
default settings, and its seconds include the export.

| Model | Exporter | Fault | In | `check_export` names | Seconds | Right |
|---|---|---|---|---|---|---|
{rows}
"""


if __name__ == "__main__":
    sys.exit(main())
