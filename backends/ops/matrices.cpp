#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

Tensor mat_mul_op(Call& call) { return matmul(call.input(0), call.input(1)); }

Tensor scaled(const Tensor& x, double factor) { return factor == 1 ? x : x * factor; }

Tensor gemm_op(Call& call) {
  const auto matrix = [&](int64_t index, const char* transposed) {
    const Tensor& x = input_of_rank(call, index, 2);
    return call.flag(transposed) ? swap_axes(x, 0, 1) : x;
  };
  const auto alpha = call.get<double>("alpha");
  const auto beta = call.get<double>("beta");
  call.ignore("broadcast");  // It only permits what the shape of C already says.

  const Tensor product = matmul(matrix(0, "transA"), matrix(1, "transB"));
  const bool stays_whole = alpha == std::trunc(alpha) && beta == std::trunc(beta);
  const DType type = is_float(product.type()) || stays_whole ? product.type() : DType::Float64;
  Tensor y = scaled(convert(product, type), alpha);
  if (call.has_input(2) && beta != 0) {
    y = y + broadcast_to(scaled(convert(call.input(2), type), beta), y.shape());
  }
  return convert(y, product.type());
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
    {"MatMul", mat_mul_op},
    {"Gemm", gemm_op},
    {"Det", det_op},
};

}  // namespace
}  // namespace parity
