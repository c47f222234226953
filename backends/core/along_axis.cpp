#include "core/along_axis.h"

#include <algorithm>

#include "core/elementwise.h"
#include "core/transfer.h"
#include "core/views.h"

namespace parity {
namespace {

Scalar identity(ReduceOp op, DType type) {
  if (op == ReduceOp::Min) return highest(type);
  if (op == ReduceOp::Max) return lowest(type);
  return op == ReduceOp::Prod ? 1 : 0;
}

bool chooses(ReduceOp op) { return op == ReduceOp::Min || op == ReduceOp::Max; }

void check_type(ReduceOp op, DType type) {
  require(type != DType::String && (type != DType::Bool || chooses(op)), "type ", type,
          " is not allowed here");
}

}  // namespace

Tensor reduce(ReduceOp op, const Tensor& x, const Axes& axes) {
  check_type(op, x.type());
  if (axes.empty()) return x;
  Axes reduced = normalize_axes(axes, x.rank());
  std::ranges::sort(reduced);
  Shape shape = x.shape();
  for (const int64_t axis : reduced) shape[axis] = 1;
  if (x.size() == 0) return full(x.workspace(), shape, x.type(), identity(op, x.type()));

  // Brings the reduced axes together where the first of them stands, and makes them one.
  const int64_t first = reduced.front();
  Axes rest = axis_range(first, x.rank());
  std::erase_if(rest, [&](int64_t axis) { return std::ranges::binary_search(reduced, axis); });
  const Tensor grouped = permute(x, join({axis_range(0, first), reduced, rest}));
  const Tensor lines = reshape(grouped, join({sub_shape(shape, 0, first),
                                              {x.size() / element_count(shape)},
                                              sub_shape(grouped.shape(), x.rank() - rest.size())}));
  const Tensor result(x.workspace(), x.type(),
                      x.workspace().kernels().reduce(op, lines.array(), first),
                      chooses(op) ? x.fit() : Tensor::Fit::Unrounded);
  return reshape(result, shape);
}

Tensor mean(const Tensor& x, const Axes& axes) {
  int64_t count = 1;
  for (const int64_t axis : axes) count *= x.dim(axis);
  return sum(x, axes) / count;
}

bool any(const Tensor& flags) { return read_int(max(flatten(flags), {0})) != 0; }

Tensor arg_reduce(ReduceOp op, const Tensor& x, int64_t axis) {
  check_type(op, x.type());
  axis = normalize_axis(axis, x.rank());
  require(x.dim(axis) > 0, "axis ", axis, " of ", x.shape(), " is empty, so it has no extreme");
  if (x.size() == 0) return zeros(x.workspace(), with_dim(x.shape(), axis, 1), DType::Int64);
  return {x.workspace(), DType::Int64, x.workspace().kernels().arg_reduce(op, x.array(), axis)};
}

Tensor scan(ReduceOp op, const Tensor& x, int64_t axis) {
  check_type(op, x.type());
  axis = normalize_axis(axis, x.rank());
  if (x.size() == 0) return x;
  return {x.workspace(), x.type(), x.workspace().kernels().scan(op, x.array(), axis)};
}

Tensor exclusive_scan(ReduceOp op, const Tensor& x, int64_t axis) {
  if (x.dim(axis) == 0) return x;
  const Tensor start =
      full(x.workspace(), with_dim(x.shape(), axis, 1), x.type(), identity(op, x.type()));
  return scan(op, concat({start, slice(x, axis, {0, x.dim(axis) - 1})}, axis), axis);
}

Tensor argsort(const Tensor& x, int64_t axis, bool descending) {
  check_type(ReduceOp::Max, x.type());
  axis = normalize_axis(axis, x.rank());
  if (x.size() == 0) return zeros(x.workspace(), x.shape(), DType::Int64);
  return {x.workspace(), DType::Int64,
          x.workspace().kernels().argsort(x.array(), axis, descending)};
}

}  // namespace parity
