#include "core/indexing.h"

#include <algorithm>

#include "core/along_axis.h"
#include "core/elementwise.h"
#include "core/transfer.h"
#include "core/views.h"

namespace parity {
namespace {

// A host copy has the true values, where narrowed storage has saturated ones.
Ints values_to_check(const Tensor& x) {
  if (x.host_copy() != nullptr || x.size() <= 2) return read_ints(x);
  const Tensor all = flatten(x);
  return read_ints(concat({min(all, {0}), max(all, {0})}, 0));
}

void check_index_type(const Tensor& indices) {
  require(indices.type() == DType::Int64, "indices must be int64, not ", indices.type());
}

}  // namespace

void check_range(const Tensor& x, int64_t low, int64_t high, const char* what) {
  require(is_integer(x.type()), what, " must be an integer, not ", x.type());
  for (const int64_t value : values_to_check(x)) {
    require(value >= low && value <= high, what, " ", value, " is out of range [", low, ", ", high,
            "]");
  }
}

Tensor checked_indices(const Tensor& indices, int64_t size) {
  check_range(indices, -size, size - 1, "index");
  const Tensor wide = cast(indices, DType::Int64);
  return where(wide < 0, wide + size, wide);
}

Tensor gather(const Tensor& x, const Tensor& indices, int64_t axis) {
  check_index_type(indices);
  require(indices.rank() == x.rank(), "indices ", indices.shape(), " need the rank of ", x.shape());
  axis = normalize_axis(axis, x.rank());
  const Shape shape = broadcast_shapes(with_dim(x.shape(), axis, 1), indices.shape());
  if (element_count(shape) == 0) return zeros(x.workspace(), shape, x.type());
  require(x.size() > 0, "cannot gather from empty shape ", x.shape());
  const Tensor source = broadcast_to(x, with_dim(shape, axis, x.dim(axis)));
  return x.holding(
      x.workspace().kernels().gather(source.array(), broadcast_to(indices, shape).array(), axis));
}

Tensor take(const Tensor& x, const Tensor& indices, int64_t axis) {
  axis = normalize_axis(axis, x.rank());
  const Tensor line = reshape(indices, with_dim(Shape(x.rank(), 1), axis, indices.size()));
  return reshape(gather(x, line, axis), join({sub_shape(x.shape(), 0, axis), indices.shape(),
                                              sub_shape(x.shape(), axis + 1)}));
}

Tensor scatter(ScatterOp op, const Tensor& x, const Tensor& indices, const Tensor& updates,
               int64_t axis) {
  check_index_type(indices);
  axis = normalize_axis(axis, x.rank());
  require(updates.type() == x.type(), "updates of ", updates.type(), " do not fit ", x.type());
  require(op == ScatterOp::Set || x.type() != DType::String, "strings cannot be combined");
  require(updates.rank() == x.rank() && with_dim(updates.shape(), axis, x.dim(axis)) == x.shape(),
          "updates ", updates.shape(), " do not fit ", x.shape(), " along axis ", axis);
  const Tensor positions = broadcast_to(indices, updates.shape());
  if (updates.size() == 0) return x;
  require(x.size() > 0, "cannot scatter into empty shape ", x.shape());
  // Adding bools would leave 2 in a bool's storage.
  if (x.type() == DType::Bool && op == ScatterOp::Add) op = ScatterOp::Max;
  const bool is_exact = op != ScatterOp::Add && op != ScatterOp::Mul && x.fit() == updates.fit();
  return {x.workspace(), x.type(),
          x.workspace().kernels().scatter(op, x.array(), positions.array(), updates.array(), axis),
          is_exact ? x.fit() : Tensor::Fit::Unrounded};
}

Tensor positions_along(Workspace& workspace, int64_t rank, int64_t axis, int64_t count) {
  return reshape(iota(workspace, count), with_dim(Shape(rank, 1), axis, count));
}

}  // namespace parity
