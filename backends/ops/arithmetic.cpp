#include "core/math.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

void check_divisor(const Tensor& dividend, const Tensor& divisor) {
  if (!is_integer(divisor.type()) || dividend.size() == 0) return;
  require(!any(equal(divisor, 0)), "integer division by zero: the divisor holds 0");
}

Tensor div_op(Call& call) {
  const auto [a, b] = binary_operands(call);
  check_divisor(a, b);
  return a / b;
}

Tensor mod_op(Call& call) {
  const Tensor& a = call.input(0);
  const Tensor& b = call.input(1);
  check_divisor(a, b);
  Tensor remainder = a % b;
  if (call.flag("fmod") || is_unsigned_integer(a.type())) return remainder;
  if (is_float(a.type()))
    remainder = where(equal(remainder, 0), where(b < 0, full_like(b, -0.0), 0), remainder);
  const Tensor has_other_sign = not_equal(remainder, 0) & ((remainder < 0) ^ (b < 0));
  return where(has_other_sign, remainder + b, remainder);
}

Tensor pow_in(DType type, const Tensor& base, const Tensor& exponent) {
  return pow(cast(base, type), cast(exponent, type));
}

// The exponent may have a type of its own, and the result has the base's. Where float64 is held as
// f32 it cannot tell whole numbers apart past 2^24, so integers decide what they can.
Tensor pow_op(Call& call) {
  const auto [base, exponent] = binary_operands(call);
  if (base.type() == exponent.type()) return pow(base, exponent);
  if (is_integer(base.type()) && is_integer(exponent.type()))
    return cast(pow_in(DType::Int64, base, exponent), base.type());
  const Tensor real = pow_in(DType::Float64, base, exponent);
  if (is_integer(exponent.type())) {
    const Tensor is_negative = not_equal(exponent % 2, 0) & (base < 0);
    return cast(where(is_negative & (real > 0), -real, real), base.type());
  }
  if (!is_integer(base.type())) return cast(real, base.type());
  const Tensor is_whole =
      equal(exponent, floor(exponent)) & (abs(exponent) < 32) & (abs(real) < 0x1p31);
  return where(is_whole, cast(pow_in(DType::Int64, base, exponent), base.type()),
               cast(real, base.type()));
}

template <BinaryOp kOp>
Tensor variadic_op(Call& call) {
  Tensor result = call.input(0);
  for (const Tensor& next : call.inputs(1)) result = binary(kOp, result, next);
  return result;
}

Tensor mean_op(Call& call) { return variadic_op<BinaryOp::Add>(call) / call.input_count(); }

const OpFamily kArithmetic{
    {"Add", binary_op<BinaryOp::Add>, {.does_shape_arithmetic = true, .is_one_primitive = true}},
    {"Sub", binary_op<BinaryOp::Sub>, {.does_shape_arithmetic = true, .is_one_primitive = true}},
    {"Mul", binary_op<BinaryOp::Mul>, {.does_shape_arithmetic = true, .is_one_primitive = true}},
    {"Div",
     div_op,
     {.does_shape_arithmetic = true, .positive_inputs = {1}, .is_one_primitive = true}},
    {"Mod", mod_op, {.does_shape_arithmetic = true, .positive_inputs = {1}}},
    {"Pow", pow_op, {.positive_inputs = {0}}},
    {"Sum", variadic_op<BinaryOp::Add>},
    {"Min", variadic_op<BinaryOp::Min>, {.does_shape_arithmetic = true}},
    {"Max", variadic_op<BinaryOp::Max>, {.does_shape_arithmetic = true}},
    {"Mean", mean_op},
};

}  // namespace
}  // namespace parity
