#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

Tensor mat_mul_op(Call& call) { return matmul(call.input(0), call.input(1)); }

Tensor scaled(const Tensor& x, double factor) { return factor == 1 ? x : x * factor; }

Tensor gemm_op(Call& call) {
  const auto oriented = [&](const Tensor& x, const char* transposed) {
    return call.flag(transposed) && x.rank() > 1 ? swap_axes(x, -2, -1) : x;
  };
  const Tensor& a =
      call.version() >= 29 ? input_of_min_rank(call, 0, 1) : input_of_rank(call, 0, 2);
  const auto alpha = call.get<double>("alpha");
  const auto beta = call.get<double>("beta");
  call.ignore("broadcast");  // It only permits what the shape of C already says.

  const Tensor product =
      matmul(oriented(a, "transA"), oriented(input_of_rank(call, 1, 2), "transB"));
  const bool stays_whole = alpha == std::trunc(alpha) && beta == std::trunc(beta);
  const DType type = is_float(product.type()) || stays_whole ? product.type() : DType::Float64;
  Tensor y = scaled(convert(product, type), alpha);
  if (call.has_input(2) && beta != 0) {
    y = y + broadcast_to(scaled(convert(call.input(2), type), beta), y.shape());
  }
  return convert(y, product.type());
}

// Each group's matrix multiplies only the rows that chose it. How many those are decides shapes, so
// the counts are read back.
Tensor grouped_mat_mul_op(Call& call) {
  const Tensor& x = input_of_rank(call, 0, 2);
  Tensor weights = input_of_rank(call, 1, 3);
  if (call.flag("transB")) weights = swap_axes(weights, 1, 2);
  const int64_t groups = weights.dim(0);
  const int64_t choices = input_of_rank(call, 2, 2).dim(1);
  const Shape shape{x.dim(0), choices, weights.dim(2)};
  const Tensor chosen = cast(flatten(input_of_shape(call, 2, {x.dim(0), choices})), DType::Int64);
  check_range(chosen, 0, groups - 1, "group index");
  require(x.dim(1) == weights.dim(1), "input ", x.shape(), " does not fit weights ",
          call.input(1).shape());
  if (chosen.size() == 0) return zeros(call.workspace(), shape, x.type());

  const Tensor order = argsort(chosen, 0, false);
  const Ints counts =
      read_ints(scatter(ScatterOp::Add, zeros(call.workspace(), {groups}, DType::Int64), chosen,
                        full_like(chosen, 1), 0));
  Tensors products = split(take(x, order / choices, 0), 0, counts);
  for (int64_t group = 0; group < groups; ++group)
    products[group] = matmul(products[group], pick(weights, 0, group));
  Tensor y = take(concat(products, 0), argsort(order, 0, false), 0);
  if (call.has_input(3)) y = y + take(input_of_shape(call, 3, {groups, shape[2]}), chosen, 0);
  return reshape(y, shape);
}

// Swaps line `position` along `axis` with line 0.
Tensor swap_to_front(const Tensor& x, const Tensor& position, int64_t axis) {
  const Tensor lines = positions_along(x.workspace(), x.rank(), axis, x.dim(axis));
  return gather(x, where(equal(lines, 0), position, where(equal(lines, position), 0, lines)), axis);
}

// Gaussian elimination. With full pivoting a pivot is 0 only when all that is left is 0, which
// keeps the gradient right for singular matrices too.
Tensor det_op(Call& call) {
  const Tensor& x = input_of_min_rank(call, 0, 2);
  require(x.dim(-1) == x.dim(-2), "matrices of shape ", x.shape(), " are not square");
  Tensor rest = merge_axes(x, 0, x.rank() - 2);
  Tensor det = full(call.workspace(), {rest.dim(0), 1, 1}, x.type(), 1);
  for (int64_t size = x.size() > 0 ? x.dim(-1) : 0; size > 0; --size) {
    const Tensor largest =
        unsqueeze(arg_reduce(ReduceOp::Max, merge_axes(abs(rest), 1, 3), 1), {2});
    const Tensor row = largest / size;
    const Tensor column = largest % size;
    const Tensors rows =
        split(swap_to_front(swap_to_front(rest, row, 1), column, 2), 1, {1, size - 1});
    const Tensors top = split(rows[0], 2, {1, size - 1});
    const Tensors below = split(rows[1], 2, {1, size - 1});
    const Tensor& pivot = top[0];
    det = det * where((row > 0) ^ (column > 0), -pivot, pivot);
    rest = below[1] - below[0] / one_if_zero(pivot) * top[1];
  }
  return reshape(det, sub_shape(x.shape(), 0, x.rank() - 2));
}

const OpFamily kMatrices{
    {"MatMul", mat_mul_op, {.is_one_primitive = true}},
    {"Gemm", gemm_op},
    {"GroupedMatMul", grouped_mat_mul_op},
    {"Det", det_op},
};

}  // namespace
}  // namespace parity
