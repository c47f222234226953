#pragma once

#include "core/tensor.h"

// Gather and scatter. They take int64 indices that are already in range: pass a model's indices
// through checked_indices() first, and clamp those that you compute.
namespace parity {

// Throws, naming the value, unless every element of the integer tensor lies in [low, high].
void check_range(const Tensor& x, int64_t low, int64_t high, const char* what);
// Checks that indices lie in [-size, size), and returns them as int64 in [0, size).
Tensor checked_indices(const Tensor& indices, int64_t size);

// `indices` has the rank of `x`, and the two broadcast on every axis but `axis`.
Tensor gather(const Tensor& x, const Tensor& indices, int64_t axis);
// Whole slices, as NumPy's take: the shape of `indices` replaces `axis`.
Tensor take(const Tensor& x, const Tensor& indices, int64_t axis);
// `updates` has the shape of `x` on every axis but `axis`, and `indices` broadcasts to it.
Tensor scatter(ScatterOp op, const Tensor& x, const Tensor& indices, const Tensor& updates,
               int64_t axis);

// For a tensor of `rank`: the positions along `axis`, with size 1 on every other axis.
Tensor positions_along(Workspace& workspace, int64_t rank, int64_t axis, int64_t count);

}  // namespace parity
