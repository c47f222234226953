"""The program's options as keywords. Each is its flag's name, with `_` for `-`."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, TypedDict

from ._prompts import Prompt, with_token_ids

PathLike = str | os.PathLike[str]
Texts = str | Sequence[str]
Thresholds = float | Mapping[str, float] | Sequence[float | Mapping[str, float]]

# `--expected` is known failures. Here that word is for outputs, as in any assertion.
RENAMED = {"backends": "backend", "known_failures": "expected"}


class Options(TypedDict, total=False):
    backend_option: Mapping[str, str | float | bool]
    dim: Mapping[str, int | Sequence[int]]
    known_failures: PathLike
    out: PathLike
    precision: str | Mapping[str, str]
    reference: Texts
    require_gpu: bool
    timeout: float


class VariationOptions(Options, total=False):
    no_variations: bool
    prompt: Prompt | Sequence[Prompt]
    state: Mapping[str, str]
    steps: int
    tokenizer: object


class JudgingOptions(VariationOptions, total=False):
    atol: float
    inner: "PathLike | Mapping[str, object]"
    repeat: int
    rtol: float
    strict_dtypes: bool
    tolerance: Literal["computed", "onnx"]


class SpreadOptions(TypedDict, total=False):
    filter: Texts
    jobs: int
    reason: str
    shard: str
    update_expected: bool


class RunOptions(JudgingOptions, SpreadOptions, total=False):
    grad: bool
    group: bool
    op: Texts
    opset: int | str | Sequence[int | str]
    type: Texts


class CompareOptions(VariationOptions, total=False):
    max_kl: float
    min_cosine: Thresholds
    min_sqnr: Thresholds
    min_top_k: Thresholds
    min_top_label: float
    min_top_token: float
    repair: PathLike
    top_k: int


class HuntOptions(Options, SpreadOptions, total=False):
    count: int
    patterns: PathLike | Sequence[PathLike]
    patterns_from: PathLike | Sequence[PathLike]
    resume: bool
    seed: int
    strict: bool
    time: float | str


def text_of(value: object) -> str:
    if isinstance(value, bool):
        return str(int(value))
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def values_of(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from (f"{key}={text}" for key, item in value.items() for text in values_of(item))
    elif isinstance(value, Iterable) and not isinstance(value, str):
        for item in value:
            yield from values_of(item)
    else:
        yield text_of(value)


def flags(options: Mapping[str, object]) -> list[str]:
    words = []
    for name, value in with_token_ids(options).items():
        flag = "--" + RENAMED.get(name, name).replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            values = list(values_of(value))
            # An empty list of backends or filters would mean the defaults, which nobody asked for.
            if not values and not isinstance(value, Mapping):
                raise ValueError(f"{name} is empty")
            words += [f"{flag}={text}" for text in values]
    return words


def path_word(path: PathLike) -> str:
    text = os.fsdecode(path)
    return f"./{text}" if text.startswith("-") else text
