"""Ops that read an image at computed coordinates, or compute the coordinates."""

import math

import numpy as np
from case_data import Tensor

from .registry import formula, op, unimplemented
from .shapes import gather


def pixel_centers(count: int, align_corners: int) -> Tensor:
    if not align_corners:
        return np.asarray(-1 + (np.arange(count) + 0.5) * 2 / count)
    if count == 1:
        # Its one pixel would be at both -1 and 1.
        raise unimplemented("AffineGrid with align_corners on an axis of size 1")
    return np.linspace(-1, 1, count)


@formula("AffineGrid", 20)
def affine_grid(theta: Tensor, size: Tensor, *, align_corners: int) -> Tensor:
    batch, _, *sizes = size.tolist()
    centers = [pixel_centers(count, align_corners) for count in sizes]
    grid = np.empty((batch, *sizes, len(sizes)))
    for pixel in np.ndindex(*sizes):
        # The axes run (D, H, W), but a position is (x, y, z).
        position = [axis[i] for axis, i in zip(centers, pixel, strict=True)][::-1]
        grid[:, *pixel] = theta @ np.array([*position, 1])
    return grid


@op("Upsample", 7)
def upsample(x: Tensor, *, mode: str, scales: list[float]) -> Tensor:
    # The spec gives no mapping of coordinates. For whole scales, "nearest" can only mean repeating.
    if mode != "nearest" or any(scale % 1 for scale in scales):
        raise unimplemented(f"Upsample with mode {mode} and scales {scales}")
    for axis, (size, scale) in enumerate(zip(x.shape, map(int, scales), strict=True)):
        x = gather(x, np.arange(size * scale) // scale, axis=axis)
    return x


@op("Upsample", 9)
def upsample_by_input(x: Tensor, scales: Tensor, *, mode: str) -> Tensor:
    return upsample(x, mode=mode, scales=scales.tolist())


def quantized_bins(low: float, high: float, count: int, size: int) -> list[slice]:
    """The spec does not define the bins, so these are those of Fast R-CNN, where the op is from.

    A region's corners round to pixels and are both inside it. A bin has every pixel it touches.
    """
    first, last = math.floor(low + 0.5), math.floor(high + 0.5)
    if not 0 <= first <= last < size:
        raise unimplemented("MaxRoiPool of a region that is inverted or leaves the image")
    length = last - first + 1
    edges = [first + i * length / count for i in range(count + 1)]
    return [slice(math.floor(edges[i]), math.ceil(edges[i + 1])) for i in range(count)]


@formula("MaxRoiPool", 1, 22)
def max_roi_pool(
    x: Tensor, rois: Tensor, *, pooled_shape: list[int], spatial_scale: float
) -> Tensor:
    height, width = pooled_shape
    y = np.empty((len(rois), x.shape[1], height, width))
    for r, roi in enumerate(rois):
        x1, y1, x2, y2 = roi[1:] * spatial_scale
        rows = quantized_bins(y1, y2, height, x.shape[2])
        columns = quantized_bins(x1, x2, width, x.shape[3])
        for i, j in np.ndindex(height, width):
            y[r, :, i, j] = x[int(roi[0]), :, rows[i], columns[j]].max((1, 2))
    return y


def linear_weights(position: float, size: int) -> Tensor:
    """How much each pixel of an axis gives to a sample. Pixel i is at coordinate i."""
    if not -0.5 <= position <= size - 0.5:
        raise unimplemented("RoiAlign with a sample outside the image")
    clamped = min(max(position, 0), size - 1)
    return np.asarray(np.maximum(0, 1 - np.abs(np.arange(size) - clamped)))


def bin_weights(low: float, high: float, count: int, sampling_ratio: int, size: int) -> Tensor:
    """For each bin on an axis, the mean weights of its evenly spaced samples."""
    if high - low < 1:
        # The spec does not say whether such a region grows to one pixel.
        raise unimplemented("RoiAlign of a region smaller than a pixel")
    step = (high - low) / count
    samples = sampling_ratio or math.ceil(step)
    weights = np.zeros((count, size))
    for i, s in np.ndindex(count, samples):
        weights[i] += linear_weights(low + (i + (s + 0.5) / samples) * step, size) / samples
    return weights


@formula("RoiAlign", 10, 16, 22)
def roi_align(
    x: Tensor,
    rois: Tensor,
    batch_indices: Tensor,
    *,
    mode: str,
    output_height: int,
    output_width: int,
    sampling_ratio: int,
    spatial_scale: float,
    # Opset 10 has no such attribute. Opset 16 calls this value the backward-compatible one.
    coordinate_transformation_mode: str = "output_half_pixel",
) -> Tensor:
    if mode != "avg":
        raise unimplemented(f"RoiAlign with mode {mode}")
    shift = {"half_pixel": -0.5, "output_half_pixel": 0}[coordinate_transformation_mode]
    y = np.empty((len(rois), x.shape[1], output_height, output_width))
    for r, (x1, y1, x2, y2) in enumerate(rois * spatial_scale + shift):
        rows = bin_weights(y1, y2, output_height, sampling_ratio, x.shape[2])
        columns = bin_weights(x1, x2, output_width, sampling_ratio, x.shape[3])
        # Bilinear interpolation is linear interpolation along each axis in turn.
        y[r] = rows @ x[batch_indices[r]] @ columns.T
    return y
