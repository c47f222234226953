"""Exports one model from the hub's weights: pytorch_exports.py FUNCTION PATH.

It runs in the environment of pytorch.yml.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from optimum.exporters.onnx import main_export

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


def export(
    path: Path,
    model: Any,
    forward: Callable[..., Any],
    inputs: dict[str, Any],
    outputs: list[str],
    axes: dict[str, dict[int, str]] | None = None,
) -> None:
    wrapper = torch.nn.Sequential(model)
    wrapper.forward = forward
    torch.onnx.export(
        wrapper.eval(),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=outputs,
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )


def resnet(path: Path) -> None:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    export(path, model, model.forward, {"pixel_values": torch.zeros(1, 3, 64, 64)}, ["logits"])


def vit(path: Path) -> None:
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")

    def forward(image: Any) -> Any:
        return model(image, interpolate_pos_encoding=True).logits

    export(path, model, forward, {"pixel_values": torch.zeros(1, 3, 64, 64)}, ["logits"])


def detr(path: Path) -> None:
    model = transformers.DetrForObjectDetection.from_pretrained(
        "facebook/detr-resnet-50", use_pretrained_backbone=False
    )

    def forward(image: Any) -> Any:
        found = model(image)
        return found.logits, found.pred_boxes

    export(
        path, model, forward, {"pixel_values": torch.zeros(1, 3, 64, 96)}, ["logits", "pred_boxes"]
    )


def distilbert(path: Path) -> None:
    model = transformers.AutoModel.from_pretrained(
        "distilbert/distilbert-base-uncased", attn_implementation="eager"
    )

    def forward(ids: Any, mask: Any) -> Any:
        return model(ids, mask).last_hidden_state

    inputs = {name: torch.ones(1, 8).long() for name in ("input_ids", "attention_mask")}
    axes = {name: {1: "sequence_length"} for name in (*inputs, "last_hidden_state")}
    export(path, model, forward, inputs, ["last_hidden_state"], axes)


def whisper(path: Path) -> None:
    """The encoder keeps the first 100 of its 1,500 positions."""
    model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    positions = model.model.encoder.embed_positions
    positions.weight = torch.nn.Parameter(positions.weight[:100])
    model.config.max_source_positions = 100

    def forward(sound: Any, ids: Any) -> Any:
        return model(input_features=sound, decoder_input_ids=ids, use_cache=False).logits

    inputs = {
        "input_features": torch.zeros(1, 80, 200),
        "decoder_input_ids": torch.ones(1, 4).long(),
    }
    export(path, model, forward, inputs, ["logits"], {"decoder_input_ids": {1: "tokens"}})


def whisper_part(path: Path, file: str) -> None:
    """Optimum writes the encoder and three forms of the decoder, of which one is kept."""
    # It knows only PyTorch's older exporter.
    torch.onnx.export = partial(torch.onnx.export, dynamo=False)
    task = "automatic-speech-recognition-with-past"
    with tempfile.TemporaryDirectory() as folder:
        main_export("openai/whisper-tiny", folder, task=task, do_validation=False)
        shutil.move(Path(folder) / file, path)


def whisper_decoder(path: Path) -> None:
    whisper_part(path, "decoder_model_merged.onnx")


def whisper_with_past(path: Path) -> None:
    whisper_part(path, "decoder_with_past_model.onnx")


def smollm2(path: Path) -> None:
    """With the names and the dimensions that published decoders have."""
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM2, torch_dtype=torch.float32)
    config = model.config

    def forward(ids: Any, mask: Any, positions: Any, *past: Any) -> Any:
        cache = transformers.DynamicCache.from_legacy_cache(
            list(zip(past[::2], past[1::2], strict=True))
        )
        step = model(ids, mask, positions, cache, use_cache=True)
        return step.logits, *(x for layer in step.past_key_values.to_legacy_cache() for x in layer)

    parts = [
        f"{layer}.{kind}" for layer in range(config.num_hidden_layers) for kind in ("key", "value")
    ]
    inputs = {
        "input_ids": torch.ones(1, 3).long(),
        "attention_mask": torch.ones(1, 5).long(),
        "position_ids": torch.arange(2, 5)[None],
    }
    new, total = "sequence_length", "past_sequence_length + sequence_length"
    axes = {
        "input_ids": {1: new},
        "attention_mask": {1: total},
        "position_ids": {1: new},
        "logits": {1: new},
    }
    for part in parts:
        inputs[f"past_key_values.{part}"] = torch.zeros(
            1, config.num_key_value_heads, 2, config.head_dim
        )
        axes |= {
            f"past_key_values.{part}": {2: "past_sequence_length"},
            f"present.{part}": {2: total},
        }
    export(path, model, forward, inputs, ["logits", *(f"present.{part}" for part in parts)], axes)


def smollm2_q4(path: Path) -> None:
    """The builder writes model.onnx and its weights. As a script, it loads none of its runtime."""
    files = (
        "config.json",
        "generation_config.json",
        "model.safetensors",
        "tokenizer.json",
        "tokenizer_config.json",
    )
    (folder,) = {Path(hf_hub_download(SMOLLM2, name)).parent for name in files}
    builder = distribution("onnxruntime-genai").locate_file("onnxruntime_genai/models/builder.py")
    options = [
        "-i",
        folder,
        "-o",
        path.parent,
        "-c",
        path.parent / "cache",
        "-p",
        "int4",
        "-e",
        "cpu",
    ]
    command = [sys.executable, builder, *options, "--extra_options", "hf_token=false"]
    subprocess.run([str(word) for word in command], check=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
