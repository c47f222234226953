"""The zoo's manifest: where each model comes from, how it is run, and where its fault goes."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Hub:
    """A file that is run where the Hugging Face cache holds it."""

    repository: str
    file: str


@dataclass(frozen=True)
class Export:
    """A function of `pytorch_exports.py`."""

    function: str


@dataclass(frozen=True)
class Recipe:
    """A function of `recipes.py`, which may start from another model."""

    function: str
    base: "Source | None" = None


Source = Hub | Export | Recipe


USUAL = ("plain", "optimized", "fault", "cost")
# For networks in float32 or float16, which a GPU provider is expected to run.
ON_GPU = (*USUAL, "webgpu")


@dataclass(frozen=True)
class Member:
    name: str
    about: str
    source: Source
    # The fault goes into the middle node of this op.
    faulty_op: str = ""
    # One of those in harness/benchmarks/planted_fault.py.
    fault: str = "scale"
    # For the planted fault. The other checks leave the sizes free, unless that would take too long.
    dims: dict[str, int] = field(default_factory=dict)
    keeps_dims: bool = False
    # The highest level at which ONNX Runtime's CPU provider gets it right.
    optimization: str = "all"
    # It needs no PyTorch, and takes seconds.
    is_small: bool = False
    checks: tuple[str, ...] = USUAL
    # An op that ONNX Runtime gets wrong in it, as docs/contributing/zoo.md explains.
    wrong_on_onnxruntime: str = ""

    @property
    def fixed_dims(self) -> dict[str, int]:
        return self.dims if self.keeps_dims else {}


MINILM = Hub("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
RESNET = Export("resnet")
DISTILBERT = Export("distilbert")
SENTENCE = {"sequence_length": 8}
PROMPT = {"sequence_length": 3, "past_sequence_length": 4}

MEMBERS = [
    Member(
        "minilm-f32",
        "MiniLM-L6, as published",
        MINILM,
        "Softmax",
        dims=SENTENCE,
        is_small=True,
        checks=ON_GPU,
    ),
    Member(
        "minilm-f16",
        "The same in float16",
        Recipe("float16", MINILM),
        "Softmax",
        "scale-f16",
        dims=SENTENCE,
        checks=ON_GPU,
        is_small=True,
    ),
    Member(
        "minilm-int8",
        "The same, published with dynamic quantisation",
        Hub(MINILM.repository, "onnx/model_quantized.onnx"),
        "Softmax",
        dims=SENTENCE,
        is_small=True,
    ),
    Member(
        "minilm-q4",
        "The same with weights of 4 bits",
        Recipe("four_bits", MINILM),
        "MatMulNBits",
        dims=SENTENCE,
        is_small=True,
    ),
    Member(
        "minilm-fused",
        "The same after the transformers optimiser",
        Recipe("fused_bert", MINILM),
        "BiasGelu",
        checks=ON_GPU,
        dims=SENTENCE,
        is_small=True,
    ),
    Member(
        "scikit-learn",
        "Imputer, scaler, one-hot encoder and logistic regression",
        Recipe("scikit_learn"),
        "Scaler",
        dims={"rows": 64},
        is_small=True,
    ),
    Member(
        "xgboost",
        "Scaler and boosted regression trees",
        Recipe("xgboost"),
        "TreeEnsembleRegressor",
        dims={"rows": 64},
        is_small=True,
    ),
    Member(
        "lightgbm",
        "Scaler and a boosted classifier, with ZipMap",
        Recipe("lightgbm"),
        "Scaler",
        dims={"rows": 64},
        is_small=True,
    ),
    Member(
        "lstm-int8",
        "Two LSTM layers with random weights, dynamically quantised",
        Recipe("quantized_lstm"),
        "DynamicQuantizeLSTM",
        is_small=True,
    ),
    Member(
        "smollm2-f32",
        "SmolLM2-135M with a KV cache, from PyTorch",
        Export("smollm2"),
        "Softmax",
        dims=PROMPT,
        checks=(*ON_GPU, "steps"),
    ),
    Member(
        "smollm2-q4",
        "The same from onnxruntime-genai's builder, with weights of 4 bits",
        Export("smollm2_q4"),
        "SkipSimplifiedLayerNormalization",
        dims=PROMPT,
        checks=(*USUAL, "steps"),
    ),
    Member(
        "whisper-tiny",
        "Whisper's encoder and decoder, on two seconds of sound",
        Export("whisper"),
        "Softmax",
        dims={"tokens": 4},
        checks=ON_GPU,
    ),
    Member(
        "whisper-decoder",
        "Whisper-tiny's merged decoder, as Optimum exports it",
        Export("whisper_decoder"),
        checks=("steps",),
    ),
    Member(
        "whisper-with-past",
        "Its decoder for one token at a time",
        Export("whisper_with_past"),
        checks=("steps",),
    ),
    Member(
        "vit", "ViT-B/16 on 64 by 64 pixels", Export("vit"), "LayerNormalization", checks=ON_GPU
    ),
    Member(
        "detr",
        "DETR with ResNet-50 on 64 by 96 pixels",
        Export("detr"),
        "LayerNormalization",
        checks=ON_GPU,
    ),
    Member(
        "resnet-qdq",
        "ResNet-18 on 64 by 64 pixels, statically quantised as QDQ",
        Recipe("qdq", RESNET),
        "Conv",
        optimization="none",
    ),
    Member(
        "resnet-qoperator",
        "The same with QLinear ops",
        Recipe("qoperator", RESNET),
        "QLinearAdd",
        "input-scale",
    ),
    Member(
        "piper",
        "Piper's LJSpeech voice, which has random ops",
        Hub("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
        "Softmax",
        dims={"phonemes": 8},
        keeps_dims=True,
        checks=ON_GPU,
    ),
    Member(
        "kokoro",
        "Kokoro-82M",
        Hub("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
        "Softmax",
        dims={"sequence_length": 4},
        keeps_dims=True,
        checks=ON_GPU,
        wrong_on_onnxruntime="STFT",
    ),
]
