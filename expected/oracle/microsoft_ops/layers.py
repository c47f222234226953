"""Activations, normalisation, matrix products, convolutions and pools."""

import itertools
import re

import numpy as np

from .nodes import (
    FLOATS,
    NO_KERNEL,
    Node,
    codes,
    gelu,
    i32,
    normal,
    plus,
    positive,
    rng,
    sigmoid,
    softmax,
    tanh_gelu,
)


def Gelu(x):
    return gelu(x)


def BiasGelu(x, bias):
    return gelu(x + bias)


def FastGelu(x, bias=None):
    return tanh_gelu(plus(x, bias))


def QuickGelu(x, alpha=1.702):
    return x * sigmoid(alpha * x)


def BiasSplitGelu(x, bias):
    left, right = np.split(x + bias, 2, -1)
    return left * gelu(right)


def BiasAdd(x, bias, skip):
    return x + bias + skip


def BiasSoftmax(x, bias, axis, is_inner_broadcast):
    return softmax((x + bias).reshape(*x.shape[:axis], -1)).reshape(x.shape)


def activations(T):
    x, bias = normal(2, 3, 8, type=T, scale=2), normal(8, type=T)
    yield Node(Gelu, x)
    yield Node(BiasGelu, x, bias)
    yield Node(FastGelu, x)
    yield Node(FastGelu, x, bias)
    yield Node(QuickGelu, x)
    yield Node(QuickGelu, x, alpha=1.0)
    yield Node(BiasSplitGelu, x, bias, **NO_KERNEL)
    yield Node(BiasAdd, x, bias, normal(2, 3, 8, type=T), **NO_KERNEL)
    for shape, axis, inner in [((2, 1, 8), 2, 1), ((3, 8), 2, 0), ((1, 3, 8), 1, 0)]:
        bias = normal(*shape, type=T)
        yield Node(BiasSoftmax, x, bias, axis=axis, is_inner_broadcast=inner, **NO_KERNEL)


def SimplifiedLayerNormalization(x, scale, axis=-1, epsilon=1e-5, stash_type=1):
    axes = tuple(range(axis % x.ndim, x.ndim))
    inverse = ((x * x).mean(axes, keepdims=True) + epsilon) ** -0.5
    return x * inverse * scale, inverse.astype(np.float32)


def SkipSimplifiedLayerNormalization(x, skip, gamma, bias=None, epsilon=1e-12):
    total = plus(x + skip, bias)
    y, inverse = SimplifiedLayerNormalization(total, gamma, epsilon=epsilon)
    return y, np.zeros_like(inverse), inverse, total


def SkipLayerNormalization(x, skip, gamma, beta=None, bias=None, epsilon=1e-12):
    total = plus(x + skip, bias)
    mean = total.mean(-1, keepdims=True)
    inverse = (total.var(-1, keepdims=True) + epsilon) ** -0.5
    y = plus((total - mean) * inverse * gamma, beta)
    return y, mean.astype(np.float32), inverse.astype(np.float32), total


def EmbedLayerNormalization(
    ids,
    segments,
    words,
    places,
    kinds,
    gamma,
    beta,
    mask=None,
    positions=None,
    epsilon=1e-12,
    mask_index_type=1,
):
    rest = places[np.arange(ids.shape[1]) if positions is None else positions]
    rest = rest if segments is None else rest + kinds[segments]
    y, _, _, total = SkipLayerNormalization(words[ids], rest, gamma, beta, epsilon=epsilon)
    return y, i32(np.zeros(len(ids)) if mask is None else mask.sum(1)), total


def QEmbedLayerNormalization(ids, segments, *rest, **attributes):
    tables = [
        None if table is None else (table.astype(float) - zero) * scale
        for table, scale, zero in zip(rest[:5], rest[6:11], rest[11:], strict=True)
    ]
    return EmbedLayerNormalization(ids, segments, *tables, rest[5], **attributes)


def GroupNorm(x, gamma, beta, groups, activation, channels_last=1, epsilon=1e-5):
    x = np.moveaxis(x, -1, 1) if channels_last else x
    rows = x.reshape(len(x), groups, -1)
    rows = (rows - rows.mean(-1, keepdims=True)) / np.sqrt(rows.var(-1, keepdims=True) + epsilon)
    y = rows.reshape(x.shape) * gamma[:, None, None] + beta[:, None, None]
    y = y * sigmoid(y) if activation else y
    return np.moveaxis(y, 1, -1) if channels_last else y


def SkipGroupNorm(x, gamma, beta, skip, bias=None, **attributes):
    total = plus(x + (skip[:, None, None] if skip.ndim == 2 else skip), bias)
    return GroupNorm(total, gamma, beta, **attributes), total


def normalizations(T):
    x, skip = normal(2, 3, 16, type=T), normal(2, 3, 16, type=T)
    gamma, beta, bias = normal(3, 16, type=T)
    yield Node(SimplifiedLayerNormalization, x, gamma)
    yield Node(SimplifiedLayerNormalization, x, gamma, epsilon=0.5, stash_type=1, outputs=2)
    yield Node(SimplifiedLayerNormalization, x, skip[0], axis=1, outputs=2)
    for op, more in [(SkipLayerNormalization, [beta]), (SkipSimplifiedLayerNormalization, [])]:
        yield Node(op, x, skip, gamma)
        yield Node(op, x[0], skip[0], gamma, *more, epsilon=0.5)
        yield Node(op, x, skip[:1], gamma, *more, bias, outputs=[0, 3])
        yield Node(op, x, skip[0], gamma, *more, bias, outputs=4)

    ids, segments, positions = (i32(rng.integers(0, n, (2, 4))) for n in (9, 2, 6))
    words, places, kinds = (normal(n, 16, type=T) for n in (9, 6, 2))
    mask = i32([[1, 1, 1, 1], [1, 1, 0, 0]])
    op = EmbedLayerNormalization
    yield Node(
        op, ids, segments, words, places, kinds, gamma, beta, mask, outputs=3, mask_index_type=1
    )
    yield Node(op, ids, None, words, places, None, gamma, beta, outputs=2, epsilon=0.5)
    for given in (positions, positions[:1]):
        yield Node(op, ids, segments, words, places, kinds, gamma, beta, mask, given, outputs=2)
    if np.float32 == T:
        tables = [codes(9, 16), codes(6, 16), codes(2, 16), codes(16), codes(16)]
        parameters = [*positive(5), *codes(5)]
        inputs = ids, segments, *tables, mask, *parameters
        yield Node(QEmbedLayerNormalization, *inputs, outputs=2)
        yield Node(QEmbedLayerNormalization, *inputs, outputs=2, epsilon=8.0)

    image, attributes = normal(2, 3, 2, 16, type=T), {"groups": 4, **NO_KERNEL}
    yield Node(GroupNorm, image, gamma, beta, activation=1, **attributes)
    first = np.moveaxis(image, -1, 1)
    yield Node(
        GroupNorm, first, gamma, beta, activation=0, channels_last=0, epsilon=0.5, **attributes
    )
    for skip in (normal(2, 16, type=T), normal(2, 3, 2, 16, type=T)):
        inputs = image, gamma, beta, skip, bias
        yield Node(SkipGroupNorm, *inputs, activation=0, outputs=2, **attributes)
    yield Node(SkipGroupNorm, *inputs[:4], activation=1, channels_last=1, epsilon=0.5, **attributes)


ACTIVATIONS = {
    "Relu": lambda x: np.maximum(x, 0),
    "Tanh": np.tanh,
    "Sigmoid": sigmoid,
    "Softplus": lambda x: np.log1p(np.exp(x)),
    "Softsign": lambda x: x / (1 + abs(x)),
    "LeakyRelu": lambda x, a: np.where(x < 0, a * x, x),
    "ThresholdedRelu": lambda x, a: np.where(x > a, x, 0),
    "Elu": lambda x, a: np.where(x < 0, a * np.expm1(x), x),
    "Selu": lambda x, a, g: g * np.where(x < 0, a * np.expm1(x), x),
    "HardSigmoid": lambda x, a, b: np.clip(a * x + b, 0, 1),
    "ScaledTanh": lambda x, a, b: a * np.tanh(b * x),
    "ParametricSoftplus": lambda x, a, b: a * np.log1p(np.exp(b * x)),
    "Clip": np.clip,
    "HardSwish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
}


def FusedGemm(a, b, c=0, transA=0, transB=0, alpha=1, beta=1, activation=None, **parameters):
    y = alpha * (a.T if transA else a) @ (b.T if transB else b) + beta * c
    return ACTIVATIONS[activation](y, *parameters.values())


def FusedMatMul(a, b, alpha=1, transA=0, transB=0, transBatchA=0, transBatchB=0):
    def factor(x, transposed, batch):
        x = x.transpose(*range(1, x.ndim - 1), 0, x.ndim - 1) if batch else x
        return x.swapaxes(-1, -2) if transposed and x.ndim > 1 else x

    return alpha * factor(a, transA, transBatchA) @ factor(b, transB, transBatchB)


def TransposeMatMul(a, b, **attributes):
    return FusedMatMul(a, b, **attributes)


def GemmFastGelu(x, w, bias):
    return tanh_gelu(x @ w + bias)


def CDist(a, b, metric):
    return ((a[:, None] - b) ** 2).sum(-1) ** (0.5 if metric == "euclidean" else 1)


def products(T):
    a, b, c = normal(3, 4, type=T), normal(4, 5, type=T), normal(5, type=T)
    for name in ("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign"):
        yield Node(FusedGemm, a, b, c, activation=name)
    for name in ("LeakyRelu", "ThresholdedRelu", "Elu"):
        yield Node(FusedGemm, a.T, b, transA=1, alpha=0.5, activation=name, activation_alpha=0.25)
    for name in ("HardSigmoid", "ScaledTanh", "ParametricSoftplus", "Selu"):
        second = "activation_gamma" if name == "Selu" else "activation_beta"
        parameters = {"activation_alpha": 0.25, second: 0.75}
        yield Node(FusedGemm, a, b.T, c, transB=1, beta=2.0, activation=name, **parameters)
    cube = normal(2, 3, 3, 3, 3, type=T)
    for flags in itertools.product((0, 1), repeat=4):
        names = "transA", "transB", "transBatchA", "transBatchB"
        yield Node(FusedMatMul, *cube, alpha=0.5, **dict(zip(names, flags, strict=True)))
    yield Node(FusedMatMul, a[0], b.T, transA=1, transB=1)
    yield Node(TransposeMatMul, normal(2, 4, 3, type=T), b, transA=1)
    yield Node(TransposeMatMul, a, b.T, transB=1, alpha=0.5)
    yield Node(GemmFastGelu, a, b, c, **NO_KERNEL)
    if np.float32 == T:
        yield from (Node(CDist, a, b.T, metric=name) for name in ("euclidean", "sqeuclidean"))


def windows(
    x,
    kernel,
    pads=(0,) * 4,
    strides=(1, 1),
    dilations=(1, 1),
    padding=0,
    auto_pad=None,
    ceil_mode=0,
):
    """[n, c, rows, columns, kernel rows, kernel columns]"""
    spans = [(size - 1) * step + 1 for size, step in zip(kernel, dilations, strict=True)]
    before, after, sizes = np.array(pads[:2]), np.array(pads[2:]), np.array(x.shape[2:])
    if auto_pad in ("SAME_UPPER", "SAME_LOWER"):
        total = (sizes - 1) // strides * strides + spans - sizes
        before = (total + (auto_pad == "SAME_LOWER")) // 2
        after = total - before
    if ceil_mode:
        after += (spans - sizes - before - after) % strides
    x = np.pad(x, [(0, 0), (0, 0), *zip(before, after, strict=True)], constant_values=padding)
    every = np.lib.stride_tricks.sliding_window_view(x, spans, (2, 3))
    return every[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]


def convolve(x, w, bias=None, group=1, kernel_shape=None, **window):
    parts = zip(
        np.split(windows(x, w.shape[2:], **window), group, 1), np.split(w, group), strict=True
    )
    y = np.concatenate([np.einsum("nchwij,mcij->nmhw", *pair) for pair in parts], 1)
    return y if bias is None else y + bias[:, None, None]


def first(x):
    return np.moveaxis(x, -1, 1)


def last(x):
    return np.moveaxis(x, 1, -1)


def FusedConv(x, w, bias=None, z=None, activation=None, activation_params=(), **window):
    y = plus(convolve(x, w, bias, **window), z)
    return ACTIVATIONS[activation](y, *activation_params) if activation else y


def NhwcFusedConv(x, w, bias, z=None, **attributes):
    return last(FusedConv(first(x), w, bias, None if z is None else first(z), **attributes))


def NhwcConv(x, w, bias, **window):
    return last(convolve(first(x), first(w), bias, **window))


def NhwcMaxPool(x, kernel_shape, **window):
    return last(
        windows(first(x), kernel_shape, padding=np.iinfo(x.dtype).min, **window).max((4, 5))
    )


def convolutions(T):
    x, w, bias = normal(2, 4, 6, 5, type=T), normal(6, 4, 3, 2, type=T), normal(6, type=T)
    z = normal(2, 6, 4, 4, type=T)
    for name in ("Relu", "Tanh", "Sigmoid", "HardSwish"):
        yield Node(FusedConv, x, w, bias, activation=name, pads=[1, 0, 2, 1], strides=[2, 1])
    for name, values in [
        ("LeakyRelu", [0.25]),
        ("Clip", [-1.0, 2.0]),
        ("HardSigmoid", [0.25, 0.5]),
    ]:
        attributes = {"group": 2, "dilations": [1, 2], "activation_params": values}
        yield Node(FusedConv, x, w[:, :2], activation=name, **attributes)
    yield Node(FusedConv, x, w, bias, z, activation="Relu")
    yield Node(NhwcFusedConv, last(x), w, bias, last(z), activation="Relu", **NO_KERNEL)
    yield Node(NhwcConv, last(x), last(w), bias, strides=[2, 1], **NO_KERNEL)
    clip = {"activation": "Clip", "activation_params": [-1.0, 2.0]}
    for window in [
        {"auto_pad": "SAME_UPPER", "strides": [2, 1]},
        {"auto_pad": "SAME_LOWER", "kernel_shape": [3, 2]},
        {"pads": [1, 0, 2, 1], "dilations": [1, 2]},
    ]:
        yield Node(FusedConv, x, w[:, :2], bias, group=2, **window, **clip)
        yield Node(NhwcFusedConv, last(x), w[:, :2], bias, group=2, **window, **clip, **NO_KERNEL)
        yield Node(NhwcConv, last(x), last(w[:, :2]), bias, group=2, **window, **NO_KERNEL)


def GridSample(x, grid, mode, align_corners, padding_mode="border"):
    """At the nearest pixel."""
    grid = np.clip(grid, -1, 1)
    columns, rows = (np.rint((grid[0, ..., i] + 1) / 2 * (x.shape[3 - i] - 1)) for i in (0, 1))
    return x[:, :, rows.astype(int), columns.astype(int)]


def Trilu(x, k=0, upper=1):
    return np.triu(x, k) if upper else np.tril(x, k)


def Tokenizer(texts, mark, mincharnum, pad_value, tokenexp=None, separators=None):
    def tokens(text):
        if separators == [""]:
            return list(text)
        return re.findall(tokenexp, text) if tokenexp else re.split("|".join(separators), text)

    rows = [[token for token in tokens(text) if len(token) >= mincharnum] for text in texts.flat]
    rows = [["\x02", *row, "\x03"] if mark and any(rows) else row for row in rows]
    width = max(map(len, rows))
    padded = [row + [pad_value] * (width - len(row)) for row in rows]
    return np.array(padded, object).reshape(*texts.shape, width)


def pools(T):
    for window in [
        {"pads": [1, 0, 1, 1], "strides": [2, 1]},
        {"auto_pad": "SAME_UPPER", "strides": [2, 1]},
        {"ceil_mode": 1, "strides": [2, 2]},
        {"dilations": [2, 1]},
    ]:
        yield Node(NhwcMaxPool, codes(2, 6, 5, 3, type=T), kernel_shape=[3, 2], **window)


def from_exporters(T):
    grid, nearest = (
        rng.uniform(-1, 1, (1, 3, 3, 2)).astype(T),
        {"mode": "nearest", "align_corners": 1},
    )
    yield Node(GridSample, normal(1, 2, 4, 5), grid, **nearest)
    yield Node(GridSample, normal(1, 2, 4, 5), 2 * grid, padding_mode="border", **nearest)
    yield Node(Trilu, normal(2, 3, 4))
    yield Node(Trilu, normal(3, 4), np.int64(1), upper=0)


def tokenizers(T):
    texts = np.array([["a café, to go", ""], ["é  two;three ", "x"]], T)
    for mark, (shortest, way) in itertools.product(
        (0, 1),
        [
            (1, {"tokenexp": "[a-z]+"}),
            (2, {"tokenexp": "[a-zé]+"}),
            (1, {"tokenexp": "[0-9]+"}),
            (1, {"tokenexp": "."}),
            (1, {"separators": [""]}),
            (1, {"separators": [" ", "[,;]"]}),
            (3, {"separators": [" ", ";"]}),
        ],
    ):
        yield Node(Tokenizer, texts, mark=mark, mincharnum=shortest, pad_value="#", **way)


FAMILIES = dict.fromkeys([activations, normalizations, products, convolutions], FLOATS) | {
    pools: (np.uint8, np.int8),
    from_exporters: (np.float32,),
    tokenizers: (object,),
}
