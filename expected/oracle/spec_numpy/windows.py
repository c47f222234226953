"""Where a sliding window lies, for convolutions and pools."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from .registry import unimplemented

Index: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Slide:
    """How a window moves along one spatial axis."""

    kernel: int
    stride: int
    dilation: int
    pad_begin: int
    pad_end: int

    @property
    def extent(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    def padded_by(self, total: int, auto_pad: str) -> "Slide":
        """An odd element goes at the end for SAME_UPPER, and otherwise at the beginning."""
        begin = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
        return replace(self, pad_begin=begin, pad_end=total - begin)

    def auto_padded(self, size: int, auto_pad: str) -> "Slide":
        if not is_same(auto_pad):
            return self
        total = (math.ceil(size / self.stride) - 1) * self.stride + self.extent - size
        # A stride longer than the window can leave elements over, which needs no padding.
        return self.padded_by(max(total, 0), auto_pad)

    def count(self, size: int, ceil_mode: bool = False) -> int:
        steps = (size + self.pad_begin + self.pad_end - self.extent) / self.stride
        if not ceil_mode:
            return math.floor(steps) + 1
        # "Sliding windows that would start in the right padded region are ignored."
        return min(math.ceil(steps) + 1, math.ceil((size + self.pad_begin) / self.stride))

    def taps(self, window: int, size: int) -> list[tuple[int, int]]:
        start = window * self.stride - self.pad_begin
        taps = ((k, start + k * self.dilation) for k in range(self.kernel))
        return [(k, i) for k, i in taps if 0 <= i < size]


def is_same(auto_pad: str) -> bool:
    if auto_pad not in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"):
        raise unimplemented(f"auto_pad {auto_pad}")
    return auto_pad.startswith("SAME")


def read_slides(
    kernel: Sequence[int],
    strides: list[int] | None,
    dilations: list[int] | None,
    pads: list[int] | None,
    auto_pad: str,
) -> list[Slide]:
    if pads and auto_pad != "NOTSET":
        raise ValueError("pads cannot be used with auto_pad")
    rank = len(kernel)
    ones, pads = [1] * rank, pads or [0] * (2 * rank)
    axes = zip(kernel, strides or ones, dilations or ones, pads[:rank], pads[rank:], strict=True)
    return [Slide(*axis) for axis in axes]


def taps(slides: list[Slide], window: Index, sizes: Sequence[int]) -> Iterator[tuple[Index, Index]]:
    """Each position in the kernel that is not over padding, and the position under it."""
    axes = (slide.taps(w, size) for slide, w, size in zip(slides, window, sizes, strict=True))
    for pairs in itertools.product(*axes):
        yield tuple(k for k, _ in pairs), tuple(i for _, i in pairs)
