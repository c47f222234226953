"""Scaled dot product attention."""

import math

import numpy as np
from case_data import Tensor

from .normalization import softmax
from .registry import formula, unimplemented


def split_heads(x: Tensor, heads: int | None) -> Tensor:
    """Gives (batch, heads, sequence, head size)."""
    if x.ndim == 4 and heads in (None, x.shape[1]):
        return x
    if x.ndim != 3 or heads is None:
        raise ValueError(f"Attention cannot find {heads} heads in shape {x.shape}")
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)


def join_heads(y: Tensor) -> Tensor:
    batch, heads, length, size = y.shape
    return y.swapaxes(1, 2).reshape(batch, length, heads * size)


def after_past(past: Tensor | None, x: Tensor) -> Tensor:
    return x if past is None else np.concatenate([past, x], axis=2)


def share_heads(x: Tensor, query_heads: int) -> Tensor:
    """Each head of K or V serves a run of neighbouring query heads."""
    return np.repeat(x, query_heads // x.shape[1], axis=1)


def mask_bias(mask: Tensor | None, is_causal: int, queries: int, keys: int) -> Tensor:
    bias: Tensor = np.zeros((queries, keys))
    if mask is not None:
        added = np.where(mask, 0, -np.inf) if mask.dtype == bool else mask.astype(np.float64)
        padding = np.full((*mask.shape[:-1], keys - mask.shape[-1]), -np.inf)
        bias = bias + np.concatenate([added, padding], axis=-1)
    # Aligned at the upper left, query i sees keys 0 to i.
    return np.where(np.tri(queries, keys, dtype=bool), bias, -np.inf) if is_causal else bias


@formula("Attention", 23, 24)
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    nonpad_kv_seqlen: Tensor | None = None,
    *,
    is_causal: int,
    qk_matmul_output_mode: int,
    softcap: float,
    kv_num_heads: int | None = None,
    q_num_heads: int | None = None,
    scale: float | None = None,
) -> tuple[Tensor, ...]:
    if nonpad_kv_seqlen is not None:
        raise unimplemented("Attention with nonpad_kv_seqlen")
    if is_causal and past_key is not None:
        # The spec does not say whether a past moves the diagonal.
        raise unimplemented("Attention with is_causal and a past")
    queries = split_heads(q, q_num_heads)
    keys = after_past(past_key, split_heads(k, kv_num_heads))
    values = after_past(past_value, split_heads(v, kv_num_heads))
    _, heads, length, head_size = queries.shape
    scale = 1 / math.sqrt(head_size) if scale is None else scale
    product = scale * queries @ share_heads(keys, heads).swapaxes(2, 3)
    capped = softcap * np.tanh(product / softcap) if softcap else product
    bias = mask_bias(mask, is_causal, length, keys.shape[2])
    masked = capped + bias
    # A query that may see no key gives zeros.
    weights = np.where(np.isneginf(bias).all(-1, keepdims=True), 0, softmax(masked, -1))
    y = weights @ share_heads(values, heads)
    stage = (product, capped, masked, weights)[qk_matmul_output_mode]
    return join_heads(y) if q.ndim == 3 else y, keys, values, stage
