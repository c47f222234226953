#include "ops/numeric.h"

#include "core/float_format.h"

#include <algorithm>

namespace parity {

DType working_type(std::initializer_list<DType> types) {
  return std::ranges::count(types, DType::Float64) > 0 ? DType::Float64 : DType::Float32;
}

Tensor convert(const Tensor& x, DType type) { return x.type() == type ? x : cast(x, type); }

Tensor lp_norm(const Tensor& x, double p, const Axes& axes) {
  require(p > 0, "p must be positive, not ", p);
  if (p == 1) return sum(abs(x), axes);
  const Tensor total = sum(p == 2 ? square(x) : pow(abs(x), p), axes);
  const Tensor safe = one_if_zero(total);
  return where(equal(total, 0), 0, p == 2 ? sqrt(safe) : pow(safe, 1 / p));
}

// The peak's term is 1, which would swallow the small ones. So the ones are counted apart.
Tensor log_sum_exp_below_zero(const Tensor& x, const Axes& axes) {
  const Tensor peaks = cast(equal(x, 0), x.type());
  return log1p(sum(exp(x) - peaks, axes) + (sum(peaks, axes) - 1));
}

Tensor narrow_float_from_bits(const Tensor& bits, DType type) {
  const int64_t count = int64_t{1} << bit_width(type);
  std::vector<float> values(count);
  for (int64_t pattern = 0; pattern < count; ++pattern)
    values[pattern] = decode_float(pattern, type);
  const Tensor table(bits.workspace(), HostTensor::of(type, {count}, values));
  return take(table, cast(bits, DType::Int64) & (count - 1), 0);
}

Tensor ramp(Workspace& workspace, int64_t count, DType type) {
  return cast(iota(workspace, count), type);
}

Tensor diagonal_numbers(Workspace& workspace, int64_t rows, int64_t columns) {
  return iota(workspace, columns) - positions_along(workspace, 2, 0, rows);
}

Tensor merge_axes(const Tensor& x, int64_t begin, int64_t end) {
  const Shape& shape = x.shape();
  const int64_t size = element_count(sub_shape(shape, begin, end));
  return reshape(x, join({sub_shape(shape, 0, begin), {size}, sub_shape(shape, end)}));
}

Tensor split_axis(const Tensor& x, int64_t axis, const Shape& sizes) {
  axis = normalize_axis(axis, x.rank());
  return reshape(x, join({sub_shape(x.shape(), 0, axis), sizes, sub_shape(x.shape(), axis + 1)}));
}

Tensor fit_axis(const Tensor& x, int64_t axis, int64_t size, Scalar padding) {
  if (size <= x.dim(axis)) return slice(x, axis, {0, size});
  const Shape extra = with_dim(x.shape(), axis, size - x.dim(axis));
  return concat({x, full(x.workspace(), extra, x.type(), padding)}, axis);
}

}  // namespace parity
