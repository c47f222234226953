#pragma once

#include "core/tensor.h"

// Reductions, scans and sorting. Axes may be negative.
namespace parity {

// Reduced axes stay, with size 1. No axes means no reduction, and an empty axis gives the identity.
Tensor reduce(ReduceOp op, const Tensor& x, const Axes& axes);
inline Tensor sum(const Tensor& x, const Axes& axes) { return reduce(ReduceOp::Sum, x, axes); }
inline Tensor prod(const Tensor& x, const Axes& axes) { return reduce(ReduceOp::Prod, x, axes); }
inline Tensor min(const Tensor& x, const Axes& axes) { return reduce(ReduceOp::Min, x, axes); }
inline Tensor max(const Tensor& x, const Axes& axes) { return reduce(ReduceOp::Max, x, axes); }
Tensor mean(const Tensor& x, const Axes& axes);
inline Axes all_axes(const Tensor& x) { return axis_range(0, x.rank()); }

// Whether any element of a bool tensor is set. It waits for the backend.
bool any(const Tensor& flags);

// See the primitives of the same names. Indices are int64.
Tensor arg_reduce(ReduceOp op, const Tensor& x, int64_t axis);
Tensor scan(ReduceOp op, const Tensor& x, int64_t axis);
Tensor argsort(const Tensor& x, int64_t axis, bool descending);
// A scan that leaves each element out of its own result.
Tensor exclusive_scan(ReduceOp op, const Tensor& x, int64_t axis);

}  // namespace parity
