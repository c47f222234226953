#pragma once

#include <initializer_list>

#include "core/math.h"

// Small numeric building blocks that several families share.
namespace parity {

// The float type to compute in: float64 if any of `types` is, and otherwise float32.
DType working_type(std::initializer_list<DType> types);

// As cast(), but a tensor that already has `type` keeps its extra precision.
Tensor convert(const Tensor& x, DType type);

// Applies a function of real numbers to any numeric type. An integer result is truncated.
template <class Function>
Tensor as_real(const Tensor& x, const Function& function) {
  if (is_float(x.type())) return function(x);
  return cast(function(cast(x, DType::Float64)), x.type());
}

inline Tensor square(const Tensor& x) { return x * x; }
// For a divisor whose zeros belong to results that are zero or unused.
inline Tensor one_if_zero(const Tensor& x) { return where(equal(x, 0), 1, x); }

// (sum |x|^p)^(1/p). Its gradient at the zero vector is 0.
Tensor lp_norm(const Tensor& x, double p, const Axes& axes);

// log(sum exp(x)), where the largest x is 0. A result near zero keeps its relative accuracy.
Tensor log_sum_exp_below_zero(const Tensor& x, const Axes& axes);

// The floats of 16 bits or fewer that these integers encode.
Tensor narrow_float_from_bits(const Tensor& bits, DType type);

// The floats 0 to count - 1.
Tensor ramp(Workspace& workspace, int64_t count, DType type);
// For a rows by columns matrix, each element's column minus its row.
Tensor diagonal_numbers(Workspace& workspace, int64_t rows, int64_t columns);

// Joins the axes in [begin, end) into one, which has size 1 if there are none.
Tensor merge_axes(const Tensor& x, int64_t begin, int64_t end);
// Replaces `axis` with axes of the given sizes.
Tensor split_axis(const Tensor& x, int64_t axis, const Shape& sizes);
// Cuts `axis` to `size`, or extends it with `padding`.
Tensor fit_axis(const Tensor& x, int64_t axis, int64_t size, Scalar padding = 0);

}  // namespace parity
