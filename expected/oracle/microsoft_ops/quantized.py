"""Ops on tensors of 8 bits. A formula is in float64, but for the scales that an op works out."""

import numpy as np

from .layers import ACTIVATIONS, convolve, first, last, windows
from .nodes import (
    FLOATS,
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
)

NEEDS_ZERO_POINTS = "its type inference fails without the optional zero points"


def real(x, scale, zero=None):
    return (x.astype(float) - (0 if zero is None else zero)) * scale


def saturated(x, type):
    return np.clip(np.rint(x), np.iinfo(type).min, np.iinfo(type).max).astype(type)


def quantize(x, scale, zero, type=None):
    return saturated(plus(np.rint(x / scale), zero), type or zero.dtype)


def along(parameter, axis, rank):
    return parameter if axis is None else parameter.reshape(-1, *[1] * (rank - 1 - axis % rank))


def QuantizeLinear(x, scale, zero=None, axis=None):
    zero = np.uint8(0) if zero is None else zero
    return quantize(x, along(scale, axis, x.ndim), along(zero, axis, x.ndim))


def DequantizeLinear(x, scale, zero=None, axis=None):
    return real(x, along(scale, axis, x.ndim), None if zero is None else along(zero, axis, x.ndim))


def QLinearAdd(a, sa, za, b, sb, zb, sc, zc=None):
    return saturated(plus((real(a, sa, za) + real(b, sb, zb)) / sc, zc), a.dtype)


def QLinearMul(a, sa, za, b, sb, zb, sc, zc=None):
    return saturated(plus(real(a, sa, za) * real(b, sb, zb) / sc, zc), a.dtype)


def QLinearSigmoid(x, sx, zx, sy, zy=None):
    return quantize(sigmoid(real(x, sx, zx)), sy, zy, x.dtype)


def QLinearLeakyRelu(x, sx, zx, sy, zy, alpha=0.01):
    x = real(x, sx, zx)
    return quantize(np.where(x < 0, alpha * x, x), sy, zy)


def QLinearSoftmax(x, sx, zx, sy, zy, opset, axis=-1):
    rows = real(x, sx, zx).reshape(x.shape if opset >= 13 else (*x.shape[:axis], -1))
    return quantize(softmax(rows, axis).reshape(x.shape), sy, zy)


def QLinearReduceMean(x, sx, zx, sy, zy, axes, keepdims):
    return quantize(real(x, sx, zx).mean(tuple(axes), keepdims=bool(keepdims)), sy, zy)


def QLinearAveragePool(x, sx, zx, sy, zy, kernel_shape, channels_last, count_include_pad, **window):
    image = real(first(x) if channels_last else x, sx, zx)
    padding = 0 if count_include_pad and "pads" in window else np.nan
    y = np.nanmean(windows(image, kernel_shape, padding=padding, **window), (4, 5))
    return saturated((last(y) if channels_last else y) / sy + zy, x.dtype)


def QLinearGlobalAveragePool(x, sx, zx, sy, zy, channels_last):
    return quantize(
        real(x, sx, zx).mean((1, 2) if channels_last else (2, 3), keepdims=True), sy, zy
    )


def QLinearConv(x, sx, zx, w, sw, zw, sy, zy, bias, channels_last, **window):
    image = real(first(x) if channels_last else x, sx, zx)
    y = convolve(image, real(w, along(sw, 0, 4), zw), bias * sx * sw, **window)
    return quantize(last(y) if channels_last else y, sy, zy)


def QLinearConcat(sy, zy, *rest, axis):
    parts = [real(*rest[i : i + 3]) for i in range(0, len(rest), 3)]
    return quantize(np.concatenate(parts, axis), sy, zy)


def QLinearWhere(condition, x, sx, zx, y, sy, zy, sz, zz):
    return quantize(np.where(condition, real(x, sx, zx), real(y, sy, zy)), sz, zz)


def QGemm(a, sa, za, b, sb, zb, c=None, sy=None, zy=None, transA=0, transB=0, alpha=1):
    sums = real(a.T if transA else a, 1, za) @ real(b.T if transB else b, 1, zb)
    y = alpha * sa * sb * plus(sums, c)
    return y if sy is None else quantize(y, sy, zy)


def MatMulIntegerToFloat(a, b, sa, sb, za=None, zb=None, bias=None):
    return plus(real(a, sa, za) @ real(b, sb, zb), bias)


def through_uint8(x):
    low, high = np.float32(min(x.min(), 0)), np.float32(max(x.max(), 0))
    scale = (high - low) / np.float32(255) or 1
    zero = saturated(-low / scale, np.uint8)
    return real(quantize(x, scale, zero), scale, zero)


def DynamicQuantizeMatMul(a, b, sb, zb=None, bias=None):
    return plus(through_uint8(a) @ real(b, sb, zb), bias)


def DynamicQuantizeLSTM(
    x,
    w,
    r,
    b,
    lengths,
    h0,
    c0,
    p,
    sw,
    zw,
    sr,
    zr,
    hidden_size,
    direction,
    activations=("Sigmoid", "Tanh", "Tanh"),
    activation_alpha=(),
    activation_beta=(),
    clip=np.inf,
    input_forget=0,
):
    """Only the first activation may have parameters."""

    def gate(x):
        return ACTIVATIONS[activations[0]](
            np.clip(x, -clip, clip), *activation_alpha, *activation_beta
        )

    cell, result = (ACTIVATIONS[name] for name in activations[1:])
    steps = len(x) if lengths is None else lengths[0]
    ys = np.zeros((len(x), len(w), x.shape[1], hidden_size))
    hs, cs = np.zeros((2, *ys.shape[1:]))
    for d in range(len(w)):
        h, c = (hs[d], cs[d]) if h0 is None else (h0[d], c0[d])
        peep = np.zeros(3) if p is None else p[d].reshape(3, -1)
        shares = through_uint8(x[:steps]) @ real(w[d], sw[d], zw[d])
        for t in range(steps)[:: -1 if d or direction == "reverse" else 1]:
            gates = shares[t] + through_uint8(h) @ real(r[d], sr[d], zr[d])
            i, o, f, g = np.split(gates if b is None else gates + b[d].reshape(2, -1).sum(0), 4, -1)
            i, f = gate(i + peep[0] * c), gate(f + peep[2] * c)
            c = (1 - i if input_forget else f) * c + i * cell(np.clip(g, -clip, clip))
            h = ys[t, d] = gate(o + peep[1] * c) * result(c)
        hs[d], cs[d] = h, c
    return ys, hs, cs


def held(*shape, type, scale=0.05):
    return codes(*shape, type=type), *grid(type, scale)


def grid(type, scale):
    """A scale, and a zero point near the middle."""
    return positive(scale=scale), type(np.iinfo(type).min + rng.integers(100, 156))


def elementwise(T):
    a, half, odd = held(4, 8, 16, type=T), np.float32(0.5), T(101)
    for op, scale in [(QLinearAdd, 0.1), (QLinearMul, 0.2)]:
        for shape in [(4, 8, 16), (8, 1), ()]:
            yield Node(op, *a, *held(*shape, type=T), *grid(T, scale))
        yield Node(
            op,
            *a[:2],
            None,
            *held(16, type=T)[:2],
            None,
            positive(scale=1),
            not_onnxruntime=NEEDS_ZERO_POINTS,
        )
        # Every other result is an exact tie.
        yield Node(op, a[0], half, odd, T([102]), np.float32(1), odd, np.float32(1), odd)
    every = np.arange(256).astype(T)
    yield Node(QLinearSigmoid, every, *grid(T, 0.05), np.float32(1 / 256), T(np.iinfo(T).min))
    yield Node(QLinearSigmoid, every, positive(), None, positive(scale=0.01), None)
    yield Node(QLinearLeakyRelu, every, *grid(T, 0.05), *grid(T, 0.05))
    yield Node(QLinearLeakyRelu, every, half, odd, np.float32(1), odd, alpha=0.5)
    for opset, axis in [(13, -1), (13, 1), (11, 1)]:
        result = np.float32(1 / 256), T(np.iinfo(T).min)
        yield Node(QLinearSoftmax, *a, *result, opset=opset, axis=axis)
    yield Node(QLinearReduceMean, *a, *grid(T, 0.02), axes=[0, 2], keepdims=0, **NO_KERNEL)
    result = grid(T, 0.05)
    yield Node(QLinearConcat, *result, *a, codes(4, 2, 16, type=T), *result, axis=-2)
    yield Node(QLinearWhere, normal(8, 16) > 0, *a, *held(16, type=T), *result)
    inputs = T([[120, 0, 0]]), half, T(0), np.float32(1 / 255), T(np.iinfo(T).min)
    yield Node(
        QLinearSoftmax,
        *inputs,
        opset=13,
        not_onnxruntime="it gives a probability of 1 a step too little",
    )


def windowed(T):
    x = held(2, 4, 6, 4, type=T)
    for layout in (0, 1):
        yield Node(QLinearGlobalAveragePool, *x, *grid(T, 0.02), channels_last=layout)
        for counts in (0, 1):
            window = {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1], "strides": [2, 1]}
            attributes = {"channels_last": layout, "count_include_pad": counts, **window}
            yield Node(QLinearAveragePool, *x, *grid(T, 0.03), **attributes)
        ties = np.float32(0.5), T(101)
        attributes = {"channels_last": layout, "count_include_pad": 0, "kernel_shape": [2, 2]}
        yield Node(QLinearAveragePool, x[0], *ties, *ties, **attributes)
        w = small_codes(6, 2, 2, 3), positive(6), np.int8(0)
        bias = i32(rng.integers(-999, 999, 6))
        window = {"group": 2, "pads": [0, 1, 1, 1]}
        yield Node(QLinearConv, *x, *w, *grid(T, 1), bias, channels_last=layout, **window)
        for window in [
            {"auto_pad": "SAME_UPPER", "strides": [2, 1]},
            {"kernel_shape": [2, 3], "dilations": [2, 1]},
        ]:
            yield Node(
                QLinearConv, *x, *w, *grid(T, 1), bias, channels_last=layout, group=2, **window
            )
        for window in [{"auto_pad": "SAME_UPPER"}, {"ceil_mode": 1, "strides": [2, 2]}]:
            attributes = {"channels_last": layout, "count_include_pad": 0, "kernel_shape": [3, 2]}
            yield Node(QLinearAveragePool, *x, *grid(T, 0.03), **attributes, **window)
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "ceil_mode": 1, "channels_last": 0}
    why = "it counts what ceil_mode adds as padding"
    yield Node(
        QLinearAveragePool, *x, *grid(T, 0.03), count_include_pad=1, **window, not_onnxruntime=why
    )


def small_codes(*shape):
    """Seven bits, since some x86 kernels add each pair of products in a saturating int16."""
    return codes(*shape, type=np.int8) // 2


def products(A):
    for B in (np.uint8, np.int8) if np.uint8 == A else (np.int8,):
        a, sa, za = held(5, 12, type=A)
        b = small_codes(12, 7) if np.int8 == B else codes(12, 7)
        c = i32(rng.integers(-999, 999, 7))
        for shape in [(), (7,)]:
            sb, zb = positive(*shape), codes(*shape, type=B) // 8
            yield Node(QGemm, a, sa, za, b, sb, zb)
            yield Node(QGemm, a.T, sa, za, b.T, sb, zb, c, transA=1, transB=1, alpha=0.5)
            yield Node(QGemm, a, sa, za, b, sb, zb, c, *grid(A, 2))
            batch = codes(2, 3, 12, type=A)
            yield Node(MatMulIntegerToFloat, batch, b, sa, sb)
            yield Node(MatMulIntegerToFloat, batch, b, sa, sb, za, zb, normal(7))
            halves = (
                sa.astype(np.float16),
                sb.astype(np.float16),
                za,
                zb,
                normal(7, type=np.float16),
            )
            yield Node(MatMulIntegerToFloat, batch, b, *halves)
            if np.uint8 == A:
                yield Node(DynamicQuantizeMatMul, normal(2, 3, 12), b, sb)
                yield Node(DynamicQuantizeMatMul, abs(normal(12)), b, sb, zb, normal(7))


def recurrences(T):
    for direction, count, batch in [("forward", 1, 1), ("reverse", 1, 3), ("bidirectional", 2, 1)]:
        x, w, r = normal(4, batch, 6, type=T), small_codes(count, 6, 20), small_codes(count, 5, 20)
        states = normal(2, count, batch, 5, scale=0.5)
        full = normal(count, 40), i32([3] * batch), *states, normal(count, 15)
        for shape, optional in [((count,), [None] * 5), ((count, 20), full)]:
            zero = np.zeros(shape, np.int8)
            scales = positive(*shape, scale=0.01), zero, positive(*shape, scale=0.01), zero
            attributes = {"hidden_size": 5, "direction": direction}
            yield Node(DynamicQuantizeLSTM, x, w, r, *optional, *scales, outputs=3, **attributes)
        hard = {"activation_alpha": [0.25], "activation_beta": [0.5]}
        for more in [
            {"clip": 0.5},
            {"input_forget": 1},
            {"activations": ["HardSigmoid", "Softsign", "Tanh"], **hard},
        ] * (direction == "forward"):
            yield Node(
                DynamicQuantizeLSTM, x, w, r, *[None] * 5, *scales, outputs=3, **attributes, **more
            )


def conversions(F):
    for T in (np.uint8, np.int8, np.uint16, np.int16):
        for axis, shape in [({}, ()), ({"axis": 1}, (3,)), ({"axis": -1}, (4,))]:
            parameters = positive(*shape, type=F), codes(*shape, type=T) // 8
            yield Node(QuantizeLinear, normal(2, 3, 4, type=F), *parameters, **axis)
            yield Node(DequantizeLinear, codes(2, 3, 4, type=T), *parameters, **axis)
    yield Node(QuantizeLinear, normal(9, type=F), positive(type=F))
    yield Node(DequantizeLinear, i32([-70000, 3, 9]), positive(type=F))


FAMILIES = dict.fromkeys([elementwise, windowed, products], (np.uint8, np.int8)) | {
    recurrences: (np.float32,),
    conversions: FLOATS,
}
