#pragma once

#include <vector>

#include "core/tensor.h"

// Rearranging elements. Axes may be negative, and anything out of range throws.
namespace parity {

// Copies only where strides cannot express the new shape.
Tensor reshape(const Tensor& x, const Shape& shape);
Tensor flatten(const Tensor& x);
Tensor squeeze(const Tensor& x, const Axes& axes);
// `axes` are positions in the result.
Tensor unsqueeze(const Tensor& x, const Axes& axes);

Tensor permute(const Tensor& x, const Axes& order);
Tensor swap_axes(const Tensor& x, int64_t a, int64_t b);
Tensor move_axis(const Tensor& x, int64_t from, int64_t to);

Tensor slice(const Tensor& x, const Region& region);
Tensor slice(const Tensor& x, int64_t axis, Span span);
// One position along `axis`, without that axis.
Tensor pick(const Tensor& x, int64_t axis, int64_t position);
Tensor flip(const Tensor& x, int64_t axis);
Tensors split(const Tensor& x, int64_t axis, const Ints& sizes);

// Adds leading axes, and stretches axes of size 1.
Tensor broadcast_to(const Tensor& x, const Shape& shape);

// These copy.
Tensor concat(const Tensors& parts, int64_t axis);
Tensor stack(const Tensors& parts, int64_t axis);
// Zeros of `shape`, with `x` in `region`: the transpose of slice.
Tensor embed(const Tensor& x, const Shape& shape, const Region& region);

}  // namespace parity
