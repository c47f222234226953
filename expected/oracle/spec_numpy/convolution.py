"""Conv and ConvTranspose."""

from collections.abc import Sequence

import numpy as np
from case_data import Tensor

from .normalization import per_channel
from .registry import formula, unimplemented
from .windows import Index, Slide, is_same, read_slides, taps


def kernel_of(w: Tensor, kernel_shape: list[int] | None) -> Index:
    if kernel_shape and tuple(kernel_shape) != w.shape[2:]:
        raise ValueError(f"kernel_shape {kernel_shape} does not match weights of shape {w.shape}")
    return tuple(w.shape[2:])


def with_bias(y: Tensor, b: Tensor | None) -> Tensor:
    return y if b is None else y + per_channel(b, y)


def at(x: Tensor, position: Index) -> Tensor:
    """A view of the matrix that the first two axes form at a spatial position."""
    return np.asarray(np.moveaxis(x, (0, 1), (-2, -1))[position])


def correlate(x: Tensor, w: Tensor, slides: list[Slide]) -> Tensor:
    sizes = [slide.count(size) for slide, size in zip(slides, x.shape[2:], strict=True)]
    y = np.zeros((x.shape[0], w.shape[0], *sizes))
    for window in np.ndindex(*sizes):
        for k, i in taps(slides, window, x.shape[2:]):
            at(y, window)[:] += at(x, i) @ at(w, k).T
    return y


@formula("Conv", 1, 11, 22)
def conv(
    x: Tensor,
    w: Tensor,
    b: Tensor | None = None,
    *,
    auto_pad: str,
    group: int,
    dilations: list[int] | None = None,
    kernel_shape: list[int] | None = None,
    pads: list[int] | None = None,
    strides: list[int] | None = None,
) -> Tensor:
    slides = read_slides(kernel_of(w, kernel_shape), strides, dilations, pads, auto_pad)
    slides = [s.auto_padded(size, auto_pad) for s, size in zip(slides, x.shape[2:], strict=True)]
    groups = zip(np.split(x, group, 1), np.split(w, group), strict=True)
    return with_bias(np.concatenate([correlate(*part, slides) for part in groups], 1), b)


def spread(x: Tensor, w: Tensor, slides: list[Slide], sizes: list[int]) -> Tensor:
    """Each input position adds a scaled copy of the kernel to the output."""
    y = np.zeros((x.shape[0], w.shape[1], *sizes))
    for window in np.ndindex(x.shape[2:]):
        for k, o in taps(slides, window, sizes):
            at(y, o)[:] += at(x, window) @ at(w, k)
    return y


def transposed_axis(
    slide: Slide, size: int, output_padding: int, wanted: int | None, auto_pad: str
) -> tuple[Slide, int]:
    """The slide with its final pads, and the size of the output."""
    unpadded = slide.stride * (size - 1) + output_padding + slide.extent
    if is_same(auto_pad) and wanted is None:
        wanted = size * slide.stride
    if wanted is None:
        return slide, unpadded - slide.pad_begin - slide.pad_end
    if wanted > unpadded:
        # The spec's equations then give a negative pad, and do not say how halving it rounds.
        raise unimplemented("ConvTranspose to a shape larger than its unpadded output")
    return slide.padded_by(unpadded - wanted, auto_pad), wanted


@formula("ConvTranspose", 11, 22)
def conv_transpose(
    x: Tensor,
    w: Tensor,
    b: Tensor | None = None,
    *,
    auto_pad: str,
    group: int,
    dilations: list[int] | None = None,
    kernel_shape: list[int] | None = None,
    output_padding: list[int] | None = None,
    output_shape: list[int] | None = None,
    pads: list[int] | None = None,
    strides: list[int] | None = None,
) -> Tensor:
    slides = read_slides(kernel_of(w, kernel_shape), strides, dilations, pads, auto_pad)
    extra = output_padding or [0] * len(slides)
    wanted: Sequence[int | None] = output_shape or [None] * len(slides)
    given = zip(slides, x.shape[2:], extra, wanted, strict=True)
    axes = [transposed_axis(*axis, auto_pad) for axis in given]
    slides, sizes = [slide for slide, _ in axes], [size for _, size in axes]
    groups = zip(np.split(x, group, 1), np.split(w, group), strict=True)
    return with_bias(np.concatenate([spread(*part, slides, sizes) for part in groups], 1), b)
