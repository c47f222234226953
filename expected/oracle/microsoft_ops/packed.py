"""Weights of a few bits, and mixtures of experts."""

import itertools

import ml_dtypes
import numpy as np

from .nodes import (
    FLOATS,
    HALVES,
    NO_KERNEL,
    Node,
    codes,
    i32,
    normal,
    plus,
    positive,
    rng,
    sigmoid,
    softmax,
    tanh_gelu,
)


def unpacked(rows, bits, count=None):
    digits = np.unpackbits(rows, -1, bitorder="little")
    count = count or digits.shape[-1] // bits
    return digits[..., : count * bits].reshape(*rows.shape[:-1], count, bits) @ 2 ** np.arange(bits)


def byte_count(count, bits):
    return -(-count * bits // 8)


def MatMulNBits(
    a, b, scales, zeros=None, groups=None, bias=None, *, K, N, block_size, bits=4, accuracy_level=0
):
    scales = scales.reshape(N, -1)
    if zeros is None:
        zeros = np.full(scales.shape, 2 ** (bits - 1))
    elif zeros.dtype == np.uint8:
        zeros = unpacked(zeros.reshape(N, -1), bits)
    groups = np.arange(K) // block_size if groups is None else groups[:K]
    weights = (unpacked(b.reshape(N, -1), bits, K) - zeros.reshape(N, -1)[:, groups]) * scales[
        :, groups
    ]
    return plus(a @ weights.T, bias)


def n_bits(T, bits=4, K=96, N=10, block_size=32, rows=(2, 3), more=lambda blocks: (), **attributes):
    blocks = -(-K // block_size)
    inputs = (
        normal(*rows, K, type=T),
        codes(N, blocks, block_size * bits // 8),
        positive(N, blocks, type=T),
    )
    attributes |= {"K": K, "N": N, "bits": bits, "block_size": block_size}
    return Node(MatMulNBits, *inputs, *more(blocks), **attributes)


def n_bit_products(T):
    for bits in (2, 4, 8):

        def packed_zeros(blocks, bits=bits):
            return codes(10, byte_count(blocks, bits)), None, normal(10, type=T)

        yield n_bits(T, bits)
        yield n_bits(T, bits, K=40, block_size=16, rows=(1,), more=packed_zeros)
        for level in range(1, 5):
            yield n_bits(T, bits, K=160, more=packed_zeros, accuracy_level=level)
    yield n_bits(T, K=256, block_size=128, rows=(1, 1), accuracy_level=4)
    yield n_bits(T, rows=(0,))
    yield n_bits(T, K=200, N=33, block_size=64, rows=(17,))
    yield n_bits(T, K=512, N=1, block_size=256, rows=(1,))
    yield n_bits(T, more=lambda blocks: [positive(10, blocks, type=T, scale=8)])
    why = "beside g_idx, it takes every packed zero point for 8"
    groups = i32(rng.permutation(96) // 32)
    yield n_bits(T, more=lambda blocks: [None, groups])
    yield n_bits(T, more=lambda blocks: [codes(10, 2), groups], not_onnxruntime=why)
    flat = n_bits(T, more=lambda blocks: [codes(20)])
    flat.inputs[2] = flat.inputs[2].ravel()
    yield flat


# QLoRA's NormalFloat. It is defined by this table, whose quantiles were worked out in float32.
NORMAL_FLOATS = [
    *(-1, -0.696192801, -0.5250730515, -0.3949174881, -0.2844413817, -0.1847734302, -0.0910500363),
    *(0, 0.0795802996, 0.1609302014, 0.2461123019, 0.3379152417, 0.4407098293, 0.5626170039),
    *(0.7229568362, 1),
]


def MatMulBnb4(a, b, absmax, K, N, block_size, quant_type, transB=1, training_mode=0):
    sizes = np.array([0, 1 / 16, 8, 12, 4, 6, 2, 3]) / 12
    table = np.concatenate([sizes, -sizes])
    if quant_type == 1:
        table = np.array(NORMAL_FLOATS)
    numbers = np.stack([b >> 4, b & 15], 1).ravel()[: N * K]
    weights = (table[numbers] * absmax.repeat(block_size)[: N * K]).reshape(N, K)
    return a @ (weights.T if transB else weights)


def GatherBlockQuantized(
    data, indices, scales, zeros=None, *, block_size, gather_axis=0, quantize_axis=1, bits=4
):
    middle = 0
    if data.dtype == np.uint8:
        data, middle = unpacked(data, bits), 2 ** (bits - 1)
        zeros = None if zeros is None else unpacked(zeros, bits, scales.shape[-1])
    size = data.shape[quantize_axis]
    blocks = np.arange(size) // (block_size or size)
    zeros = middle if zeros is None else zeros.astype(float).take(blocks, quantize_axis)
    table = (data.astype(float) - zeros) * scales.take(blocks, quantize_axis)
    rows = table.shape[gather_axis]
    table = np.insert(table, rows, 0, gather_axis)
    return table.take(
        np.where((-rows <= indices) & (indices < rows), indices % rows, rows), gather_axis
    )


def gathers(T):
    op, indices = GatherBlockQuantized, np.array([[0, 4, -1], [2, 2, -5]])
    for bits in (2, 4, 8):
        data, scales = codes(5, 48 * bits // 8), positive(5, 3, type=T)
        yield Node(op, data, indices, scales, block_size=16, bits=bits)
        zeros = codes(5, byte_count(3, bits))
        yield Node(op, data, i32([1, 5, -6, 3]), scales, zeros, block_size=16, bits=bits)
    for type, (gather, block) in itertools.product(
        (ml_dtypes.int4, ml_dtypes.uint4), [(0, 2), (1, 0), (1, 1), (-1, 1)]
    ):
        shape = [5, 20, 18]
        data = (codes(*shape) % 16).astype(type)
        shape[block] = -(-shape[block] // 16)
        zeros = [(codes(*shape) % 16).astype(type)] if gather else []
        attributes = {"gather_axis": gather, "quantize_axis": block, "block_size": 16}
        yield Node(op, data, indices, positive(*shape, type=T), *zeros, **attributes)
    data = normal(5, 24).astype(ml_dtypes.float8_e4m3fn)
    yield Node(op, data, indices, positive(1, 1, type=T), block_size=0)


def MoE(
    x,
    logits,
    w1,
    b1,
    w2,
    b2=None,
    w3=None,
    b3=None,
    shares=None,
    *,
    k,
    activation_type,
    normalize_routing_weights=0,
    swiglu_fusion=0,
    swiglu_limit=np.inf,
    activation_alpha=1,
    activation_beta=0,
):
    def expert(e, row):
        def layer(w, b, row):
            return w[e] @ row + (0 if b is None else b[e])

        h = layer(w1, b1, row)
        linear = 1 if w3 is None else layer(w3, b3, row)
        if swiglu_fusion:
            h, linear = (h[::2], h[1::2]) if swiglu_fusion == 1 else np.split(h, 2)
        if activation_type == "swiglu":
            h = np.minimum(h, swiglu_limit)
            linear = np.clip(linear, -swiglu_limit, swiglu_limit) + activation_beta
        h = {
            "relu": np.maximum(h, 0),
            "relu2": np.maximum(h, 0) ** 2,
            "gelu": tanh_gelu(h),
            "geglu": tanh_gelu(h),
            "silu": h * sigmoid(h),
            "swiglu": h * sigmoid(activation_alpha * h),
            "identity": h,
        }[activation_type]
        return layer(w2, b2, h * linear)

    shares = softmax(logits) if shares is None else shares
    y = []
    for token, row in enumerate(x.reshape(len(logits), -1)):
        picked = np.argsort(-logits[token])[:k]
        total = shares[token, picked].sum() if normalize_routing_weights else 1
        y.append(sum(shares[token, e] / total * expert(e, row) for e in picked))
    return np.reshape(y, x.shape)


def QMoE(
    x,
    logits,
    w1,
    s1,
    b1,
    w2,
    s2,
    b2,
    w3=None,
    s3=None,
    b3=None,
    z1=None,
    z2=None,
    z3=None,
    shares=None,
    *,
    expert_weight_bits,
    block_size=0,
    accuracy_level=0,
    weights_prepacked=0,
    quant_type="int",
    **attributes,
):
    def weights(layer, w, scales, zeros):
        bits = attributes.pop(f"fc{layer}_expert_weight_bits", expert_weight_bits)
        if w is None:
            return None
        w = unpacked(w, bits)
        zeros = (
            np.full(scales.shape, 2 ** (bits - 1))
            if zeros is None
            else unpacked(zeros, bits, scales.shape[-1])
        )
        blocks = w.reshape(*w.shape[:2], -1, block_size or w.shape[2])
        shape = (*blocks.shape[:3], 1)
        return ((blocks - zeros.reshape(shape)) * scales.reshape(shape)).reshape(w.shape)

    layers = weights(1, w1, s1, z1), b1, weights(2, w2, s2, z2), b2, weights(3, w3, s3, z3), b3
    return MoE(x, logits, *layers, shares, **attributes)


SWIGLU = {
    "activation_type": "swiglu",
    "swiglu_fusion": 1,
    "swiglu_limit": 1.5,
    "activation_alpha": 1.75,
    "activation_beta": 1.0,
}


def router(tokens, T):
    """Its scores are far apart, so that rounding cannot pick other experts."""
    return np.array([rng.permutation(4) / 2 for _ in range(tokens)], T)


def mixtures(T):
    def layer(rows, columns):
        return normal(4, rows, columns, type=T, scale=0.4), normal(4, rows, type=T)

    many, one = (normal(2, 3, 8, type=T), router(6, T)), (normal(1, 8, type=T), router(1, T))
    plain, double = (*layer(6, 8), *layer(8, 6)), (*layer(12, 8), *layer(8, 6))
    for name in ("relu", "gelu", "silu", "identity"):
        yield Node(MoE, *many, *plain, k=2, activation_type=name)
    yield Node(MoE, *one, plain[0], None, plain[2], k=1, activation_type="relu")
    for tokens in (many, one):
        yield Node(MoE, *tokens, *double, k=3, normalize_routing_weights=1, **SWIGLU)
    yield Node(MoE, *many, *double, k=2, **SWIGLU | {"swiglu_fusion": 2}, **NO_KERNEL)
    yield Node(MoE, *many, *double, k=2, activation_type="geglu", swiglu_fusion=1, **NO_KERNEL)
    yield Node(MoE, *many, *plain, k=2, activation_type="relu2", **NO_KERNEL)
    yield Node(MoE, *many, *plain, *layer(6, 8), k=2, activation_type="silu", **NO_KERNEL)


def quantized_mixtures(T):
    def mixture(bits, block, tokens=5, has_zeros=False, shares=(), **attributes):
        layers, zeros = [], []
        for rows, columns in [(128, 32), (32, 64)]:
            shape = (4, rows, columns // block) if block else (4, rows)
            scales = positive(*shape, type=T, scale=0.5 / 2**bits)
            layers += codes(4, rows, columns * bits // 8), scales, normal(4, rows, type=T)
            zeros.append(codes(*shape[:-1], byte_count(shape[-1], bits)) if has_zeros else None)
        inputs = normal(tokens, 32, type=T), router(tokens, T), *layers, None, None, None, *zeros
        attributes = SWIGLU | {"k": 2, "normalize_routing_weights": 1} | attributes
        attributes |= {"block_size": block} if block else {}
        return Node(QMoE, *inputs, *shares, expert_weight_bits=bits, **attributes)

    for bits, block, has_zeros in itertools.product((2, 4, 8), (0, 32), (False, True)):
        why = "it rounds its activations to int8, as it may" if block and bits != 4 else None
        yield mixture(bits, block, has_zeros=has_zeros, not_onnxruntime=why)
    yield mixture(4, 32, tokens=1)
    yield mixture(4, 32, accuracy_level=4)
    yield mixture(4, 0, normalize_routing_weights=0, not_onnxruntime="it normalises all the same")
    for flag in (0, 1):
        shares = None, positive(5, 4, type=T, scale=1)
        yield mixture(4, 0, shares=shares, normalize_routing_weights=flag)
    if np.float16 == T:
        yield mixture(3, 32, weights_prepacked=0)
    mixed = [codes(4, 32, 32 * bits // 8) for bits in (2, 8, 4)]
    layers = [x for w in mixed for x in (w, positive(4, 32, type=T, scale=0.1 / w.shape[2]), None)]
    widths = {f"fc{layer}_expert_weight_bits": bits for layer, bits in [(1, 2), (2, 8), (3, 4)]}
    attributes = {"k": 2, "activation_type": "silu", "quant_type": "int", "weights_prepacked": 0}
    yield Node(
        QMoE,
        normal(5, 32, type=T),
        router(5, T),
        *layers,
        expert_weight_bits=4,
        **widths,
        **attributes,
        **NO_KERNEL,
    )


def bitsandbytes(T):
    for kind, transposed in itertools.product((0, 1), (0, 1)):
        # Were it not square, what ONNX Runtime makes of transB=0 would differ from run to run.
        rows = 5 if transposed else 9
        weights = codes(-(-rows * 9 // 2)), positive(-(-rows * 9 // 16), type=T)
        inputs = normal(2, 3, 9, type=T), *weights
        attributes = {"K": 9, "N": rows, "block_size": 16, "quant_type": kind, "transB": transposed}
        why = None if transposed else "with transB=0 it does not give the documented product"
        yield Node(MatMulBnb4, *inputs, **attributes, training_mode=kind, not_onnxruntime=why)


def block_product(a, weights, scales, bias, block_size):
    return plus(a @ (weights * scales[:, np.arange(a.shape[-1]) // block_size]).T, bias)


def MatMulBlockQuantizedFp4Weight(a, b, scales, factor, input_scale=None, bias=None, block_size=16):
    sizes = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    weights = np.concatenate([sizes, -sizes])[unpacked(b, 4)]
    scales = scales.view(ml_dtypes.float8_e4m3fn).astype(float) * factor
    return block_product(a, weights, scales, bias, block_size)


def MatMulBlockQuantizedFp8Weight(a, b, scales, a_scale=None, bias=None, block_size=128):
    if a_scale is not None:
        a = np.clip(a / a_scale, -448, 448).astype(b.dtype).astype(float) * a_scale
    return block_product(a, b.astype(float), scales, bias, block_size)


def float_blocks(T):
    float8, bias = ml_dtypes.float8_e4m3fn, normal(6, type=T)
    for depth, block in [(32, 16), (40, 16), (64, 32)]:
        scales = positive(6, -(-depth // block), type=float8, scale=4).view(np.uint8)
        inputs = normal(2, 3, depth, type=T), codes(6, depth // 2), scales, positive()
        size = {} if block == 16 else {"block_size": block}
        for more in [(), (positive(), bias)]:
            yield Node(MatMulBlockQuantizedFp4Weight, *inputs, *more, **size, **NO_KERNEL)
    for depth, block in [(160, 128), (64, 32)]:
        inputs = (
            normal(3, depth, type=T),
            normal(6, depth, type=float8, scale=20),
            positive(6, 2, scale=0.01),
        )
        size = {} if block == 128 else {"block_size": block}
        # The second scale is so small that some activations saturate.
        for more in [(), (None, bias), (np.float32(1 / 256), bias)]:
            yield Node(MatMulBlockQuantizedFp8Weight, *inputs, *more, **size, **NO_KERNEL)


FAMILIES = dict.fromkeys(
    [n_bit_products, gathers, mixtures, quantized_mixtures, bitsandbytes], FLOATS
) | {float_blocks: HALVES}
