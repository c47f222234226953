#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

// With noop_with_empty_axes nothing is reduced, but the elementwise steps still apply.
template <Tensor (*kReduce)(const Tensor&, const Axes&)>
Tensor reduce_op(Call& call) {
  const Tensor& x = call.input(0);
  Axes axes = attribute_or_input(call, "axes", 1).value_or(Axes{});
  if (!call.flag("noop_with_empty_axes") && axes.empty()) axes = all_axes(x);
  const Tensor result = kReduce(x, axes);
  return call.flag("keepdims") ? result : squeeze(result, axes);
}

// Summing quotients and remainders apart keeps the total within the width of the elements.
Tensor integer_mean(const Tensor& x, const Axes& axes) {
  int64_t count = 1;
  for (const int64_t axis : normalize_axes(axes, x.rank())) count *= x.dim(axis);
  const Tensor remainders = sum(x % count, axes);
  const Tensor whole = sum(x / count, axes) + remainders / count;
  const Tensor rest = sign(remainders % count);
  return where(equal(rest, -sign(whole)), whole + rest, whole);
}

Tensor any_mean(const Tensor& x, const Axes& axes) {
  return is_float(x.type()) ? mean(x, axes) : integer_mean(x, axes);
}

Tensor sum_square(const Tensor& x, const Axes& axes) { return sum(square(x), axes); }

Tensor l1(const Tensor& x, const Axes& axes) { return lp_norm(x, 1, axes); }

Tensor l2(const Tensor& x, const Axes& axes) {
  return as_real(x, [&](const Tensor& real) { return lp_norm(real, 2, axes); });
}

Tensor log_sum(const Tensor& x, const Axes& axes) {
  return as_real(x, [&](const Tensor& real) { return log(sum(real, axes)); });
}

// Subtracting the maximum keeps exp() finite for large inputs.
Tensor log_sum_exp(const Tensor& x, const Axes& axes) {
  return as_real(x, [&](const Tensor& real) {
    const Tensor peak = max(real, axes);
    const Tensor shift = where(is_finite(peak), peak, 0);
    return log_sum_exp_below_zero(real - shift, axes) + shift;
  });
}

template <ReduceOp kOp>
Tensor arg_op(Call& call) {
  const Tensor& x = call.input(0);
  const auto axis = call.get<int64_t>("axis");
  const Tensor index = call.flag("select_last_index")
                           ? x.dim(axis) - 1 - arg_reduce(kOp, flip(x, axis), axis)
                           : arg_reduce(kOp, x, axis);
  return call.flag("keepdims") ? index : squeeze(index, {axis});
}

template <ReduceOp kOp>
Tensor cumulative_op(Call& call) {
  const Tensor& x = call.input(0);
  const int64_t axis = read_int(call.input(1));
  const auto accumulate = call.flag("exclusive") ? exclusive_scan : scan;
  if (call.flag("reverse")) return flip(accumulate(kOp, flip(x, axis), axis), axis);
  return accumulate(kOp, x, axis);
}

const OpFamily kReductions{
    {"ReduceSum", reduce_op<sum>, {.shaping_inputs = {1}}},
    {"ReduceProd", reduce_op<prod>, {.does_shape_arithmetic = true, .shaping_inputs = {1}}},
    {"ReduceMin", reduce_op<min>, {.shaping_inputs = {1}}},
    {"ReduceMax", reduce_op<max>, {.shaping_inputs = {1}}},
    {"ReduceMean", reduce_op<any_mean>, {.shaping_inputs = {1}}},
    {"ReduceSumSquare", reduce_op<sum_square>, {.shaping_inputs = {1}}},
    {"ReduceL1", reduce_op<l1>, {.shaping_inputs = {1}}},
    {"ReduceL2", reduce_op<l2>, {.shaping_inputs = {1}, .has_float32_step = takes_float64}},
    {"ReduceLogSum", reduce_op<log_sum>, {.shaping_inputs = {1}}},
    {"ReduceLogSumExp", reduce_op<log_sum_exp>, {.shaping_inputs = {1}}},
    {"ArgMin", arg_op<ReduceOp::Min>},
    {"ArgMax", arg_op<ReduceOp::Max>},
    {"CumSum", cumulative_op<ReduceOp::Sum>},
    {"CumProd", cumulative_op<ReduceOp::Prod>},
};

}  // namespace
}  // namespace parity
