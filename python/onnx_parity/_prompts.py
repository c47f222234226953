"""Prompts as text or as token ids, which the program takes as ids alone."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

Prompt = str | Sequence[int]


def ids_of(prompt: Any, tokenizer: Any) -> list[int]:
    if not isinstance(prompt, str):
        return [int(token) for token in prompt]
    if tokenizer is None:
        raise ValueError("a prompt that is text needs a tokenizer")
    encoded = tokenizer.encode(prompt) if hasattr(tokenizer, "encode") else tokenizer(prompt)
    # Hugging Face's `tokenizers` gives an object that holds the ids.
    return [int(token) for token in getattr(encoded, "ids", encoded)]


def with_token_ids(options: Mapping[str, Any]) -> dict[str, Any]:
    """`prompt` as one text of ids for each row of the batch, and no `tokenizer`."""
    own = {name: value for name, value in options.items() if name != "tokenizer"}
    prompt = own.get("prompt")
    if prompt is None:
        return own
    prompt = prompt.tolist() if hasattr(prompt, "tolist") else prompt
    is_one = isinstance(prompt, str) or any(isinstance(item, Integral) for item in prompt)
    rows = [ids_of(row, options.get("tokenizer")) for row in ([prompt] if is_one else prompt)]
    return {**own, "prompt": [",".join(map(str, row)) for row in rows]}
