"""The pairs of models that `compare` is given. The right answer to each is fixed here."""

from dataclasses import dataclass

import numpy as np
from edits import Edit, bypass, change, multiply_after, scale, set_attributes, swap, together


@dataclass(frozen=True)
class Variant:
    """A is the original. B is one of its converted forms, after an edit."""

    name: str
    model: str
    form: str
    about: str
    edit: Edit = together()
    is_renamed: bool = False
    is_small: bool = False


@dataclass(frozen=True)
class Overflow:
    """A is the original after a rescaling that changes no output. B is that A in float16."""

    name: str
    model: str
    about: str
    rescaling: Edit
    first_to_overflow: str
    is_renamed: bool = False
    is_small: bool = False


def bert(layer: int, path: str) -> str:
    return f"/encoder/layer.{layer}/{path}"


def block(number: str, path: str) -> str:
    return f"/layer{number[0]}/layer{number}/{path}"


def encoder(layer: int, path: str) -> str:
    return f"/0/model/encoder/layers.{layer}/{path}"


def decoder(layer: int, path: str) -> str:
    return f"/0/model/decoder/layers.{layer}/{path}"


def scale_linear(layer: str, factor: float) -> Edit:
    """Both the weight and the bias."""
    return together(scale(f"{layer}/MatMul", 1, factor), scale(f"{layer}/Add", 0, factor))


def scale_conv(node: str, factor: float) -> Edit:
    return together(scale(node, 1, factor), scale(node, 2, factor))


LINING_UP = [
    Variant(
        f"minilm-{form}{'-renamed' * is_renamed}",
        "minilm",
        form,
        about,
        is_renamed=is_renamed,
        is_small=(form, is_renamed) == ("int8", True),
    )
    for form, about in {
        "f16": "ONNX Runtime's float16 converter",
        "int8": "Published with dynamic quantisation",
        "q4": "ONNX Runtime's quantiser for weights of 4 bits",
        "optimized": "ONNX Runtime's extended optimisation",
        "fused": "The transformers optimiser",
    }.items()
    for is_renamed in (False, True)
]

FAULTS = [
    Variant(
        "minilm-query-for-key",
        "minilm",
        "f32",
        "Query and key weights swapped",
        swap(bert(2, "attention/self/query/MatMul"), bert(2, "attention/self/key/MatMul"), 1),
    ),
    Variant(
        "minilm-softmax-axis",
        "minilm",
        "f32",
        "`axis` 2 for 3",
        set_attributes(bert(3, "attention/self/Softmax"), axis=2),
        is_renamed=True,
    ),
    Variant(
        "minilm-f16-transposed",
        "minilm",
        "f16",
        "A square weight transposed",
        change(bert(3, "attention/output/dense/MatMul"), 1, np.transpose),
    ),
    Variant(
        "minilm-f16-biases",
        "minilm",
        "f16",
        "Two layers' biases swapped",
        swap(bert(1, "output/dense/Add"), bert(4, "output/dense/Add"), 0),
        is_renamed=True,
    ),
    Variant(
        "minilm-optimized-alpha",
        "minilm",
        "optimized",
        "`alpha` for heads of 64, not 32",
        set_attributes(bert(2, "attention/self/MatMul/MatMulScaleFusion/"), alpha=0.125),
    ),
    Variant(
        "minilm-fused-heads",
        "minilm",
        "fused",
        "`num_heads` 6 for 12",
        set_attributes("Attention_3", num_heads=6),
        is_renamed=True,
        is_small=True,
    ),
    Variant(
        "minilm-fused-epsilon",
        "minilm",
        "fused",
        "`epsilon` 1e-3 for 1e-12",
        set_attributes("SkipLayerNorm_AddBias_4", epsilon=1e-3),
    ),
    Variant(
        "minilm-int8-scale",
        "minilm",
        "int8",
        "A weight's scales doubled",
        scale(bert(2, "output/dense/MatMul_quant_scales_mul"), 1, 2),
    ),
    Variant(
        "minilm-int8-transposed",
        "minilm",
        "int8",
        "A square weight transposed",
        change(bert(4, "attention/self/value/MatMul_quant"), 1, np.transpose),
        is_renamed=True,
    ),
    Variant(
        "minilm-q4-scale",
        "minilm",
        "q4",
        "A weight's scales times 1.5",
        scale(bert(3, "intermediate/dense/MatMul_Q4"), 2, 1.5),
        is_small=True,
    ),
    Variant(
        "minilm-q4-nibbles",
        "minilm",
        "q4",
        "A weight's nibbles packed in the wrong order",
        change(bert(1, "attention/self/key/MatMul_Q4"), 1, lambda x: (x >> 4) | (x << 4)),
        is_renamed=True,
    ),
    Variant(
        "resnet-kernels",
        "resnet",
        "f32",
        "Two convolutions' weights swapped",
        swap(block("2.1", "conv1/Conv"), block("2.1", "conv2/Conv"), 1),
        is_renamed=True,
    ),
    Variant(
        "resnet-pool-pads",
        "resnet",
        "f32",
        "`pads` as TensorFlow places them",
        set_attributes("/maxpool/MaxPool", pads=[0, 0, 1, 1]),
    ),
    Variant(
        "resnet-f16-flipped",
        "resnet",
        "f16",
        "A kernel's height and width swapped",
        change(block("3.0", "conv2/Conv"), 1, lambda x: x.swapaxes(2, 3)),
    ),
    Variant(
        "resnet-optimized-activation",
        "resnet",
        "optimized",
        "`activation` LeakyRelu for Relu",
        set_attributes(
            block("2.1", "conv1/Conv"), activation="LeakyRelu", activation_params=[0.01]
        ),
        is_renamed=True,
    ),
    Variant(
        "resnet-qdq-saturated",
        "resnet",
        "qdq",
        "An activation's scale divided by 8",
        scale(block("2.1", "act1/Relu_output_0_QuantizeLinear"), 1, 1 / 8),
    ),
    Variant(
        "resnet-qdq-coarse",
        "resnet",
        "qdq",
        "An activation's scale times 32",
        scale(block("3.0", "conv2/Conv_output_0_QuantizeLinear"), 1, 32),
        is_renamed=True,
    ),
    Variant(
        "resnet-qdq-weight-scale",
        "resnet",
        "qdq",
        "A weight's scales in reverse order",
        change("onnx::Conv_220_DequantizeLinear", 1, np.flip),
    ),
    Variant(
        "resnet-qdq-dilations",
        "resnet",
        "qdq",
        "`dilations` and `pads` 2 for 1",
        set_attributes(block("1.1", "conv1/Conv"), dilations=[2, 2], pads=[2, 2, 2, 2]),
    ),
    Variant(
        "resnet-qoperator-weight-scale",
        "resnet",
        "qoperator",
        "A weight's scales doubled",
        scale(block("3.1", "conv1/Conv_quant"), 4, 2),
    ),
    Variant(
        "resnet-qoperator-saturated",
        "resnet",
        "qoperator",
        "A sum's scale divided by 8",
        scale(block("2.0", "Add_quant"), 6, 1 / 8),
        is_renamed=True,
    ),
    Variant(
        "whisper-key-for-value",
        "whisper",
        "f32",
        "Cross-attention's key and value weights swapped",
        swap(decoder(1, "encoder_attn/k_proj/MatMul"), decoder(1, "encoder_attn/v_proj/MatMul"), 1),
        is_renamed=True,
    ),
    Variant(
        "whisper-epsilon",
        "whisper",
        "f32",
        "`epsilon` 1e-3 for 1e-5",
        set_attributes(encoder(2, "final_layer_norm/LayerNormalization"), epsilon=1e-3),
    ),
    Variant(
        "whisper-f16-softmax-axis",
        "whisper",
        "f16",
        "`axis` -2 for -1",
        set_attributes(encoder(1, "self_attn/Softmax"), axis=-2),
    ),
    Variant(
        "whisper-optimized-gains",
        "whisper",
        "optimized",
        "Two normalisations' gains swapped",
        swap(
            decoder(2, "self_attn_layer_norm/LayerNormalization"),
            decoder(2, "final_layer_norm/LayerNormalization"),
            1,
        ),
        is_renamed=True,
    ),
    Variant(
        "whisper-q4-scale",
        "whisper",
        "q4",
        "A weight's scales halved",
        scale(encoder(3, "fc1/MatMul_Q4"), 2, 0.5),
    ),
]

OVERFLOWS = [
    Overflow(
        "minilm-overflow-variance",
        "minilm",
        "A normalisation's input times 256, and its epsilon times 256²",
        together(
            multiply_after(bert(2, "attention/output/Add"), 256),
            scale(bert(2, "attention/output/LayerNorm/Add"), 1, 256**2),
        ),
        bert(2, "attention/output/LayerNorm/Pow"),
        is_small=True,
    ),
    Overflow(
        "minilm-overflow-scores",
        "minilm",
        "Queries and keys times 64, and the scores' divisor times 64²",
        together(
            scale_linear(bert(3, "attention/self/query"), 64),
            scale_linear(bert(3, "attention/self/key"), 64),
            scale(bert(3, "attention/self/Div"), 1, 64**2),
        ),
        bert(3, "attention/self/MatMul"),
        is_renamed=True,
    ),
    Overflow(
        "resnet-overflow-conv",
        "resnet",
        "A convolution times 32,768, undone after its Relu",
        together(
            scale_conv(block("1.1", "conv1/Conv"), 2**15),
            multiply_after(block("1.1", "act1/Relu"), 2**-15),
        ),
        block("1.1", "conv1/Conv"),
    ),
    Overflow(
        "whisper-overflow-mlp",
        "whisper",
        "A linear layer times 16,384, undone after its bias",
        together(
            scale_linear(encoder(2, "fc1"), 2**14), multiply_after(encoder(2, "fc1/Add"), 2**-14)
        ),
        encoder(2, "fc1/MatMul"),
    ),
]

# Those of LINING_UP that are not quantised must pass too.
EQUIVALENTS = [
    Variant("minilm-renamed", "minilm", "f32", "Renamed", is_renamed=True),
    Variant(
        "minilm-scale-moved",
        "minilm",
        "f32",
        "The scores' divisor moved before their MatMul, into the query weights",
        together(
            scale_linear(bert(2, "attention/self/query"), 32**-0.5),
            bypass(bert(2, "attention/self/Div"), 0),
        ),
        is_small=True,
    ),
    Variant(
        "minilm-values-scaled",
        "minilm",
        "f32",
        "Values times 3, and the next weight divided by 3",
        together(
            scale_linear(bert(4, "attention/self/value"), 3),
            scale(bert(4, "attention/output/dense/MatMul"), 1, 1 / 3),
        ),
    ),
    Variant(
        "minilm-no-key-bias",
        "minilm",
        "f32",
        "Every key bias dropped, which Softmax cancels",
        together(*(bypass(bert(layer, "attention/self/key/Add"), 1) for layer in range(6))),
    ),
    Variant(
        "minilm-f16-no-key-bias",
        "minilm",
        "f16",
        "One key bias dropped",
        bypass(bert(1, "attention/self/key/Add"), 1),
    ),
    Variant("resnet-renamed", "resnet", "f32", "Renamed", is_renamed=True),
    Variant("resnet-optimized", "resnet", "optimized", "Optimised"),
    Variant("resnet-f16", "resnet", "f16", "In float16"),
    Variant(
        "resnet-scale-moved",
        "resnet",
        "f32",
        "A factor of 3 moved across a Relu, from one convolution to the one before",
        together(
            scale_conv(block("2.1", "conv1/Conv"), 3), scale(block("2.1", "conv2/Conv"), 1, 1 / 3)
        ),
    ),
    Variant("whisper-optimized", "whisper", "optimized", "Optimised", is_renamed=True),
    Variant("whisper-f16", "whisper", "f16", "In float16"),
]
