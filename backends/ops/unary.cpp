#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

template <UnaryOp kOp>
Tensor unary_op(Call& call) {
  return unary(kOp, call.input(0));
}

Tensor reciprocal_op(Call& call) { return 1 / call.input(0); }

Tensor erf_op(Call& call) {
  return as_real(call.input(0), [](const Tensor& x) { return erf(x); });
}

Tensor is_nan_op(Call& call) { return is_nan(call.input(0)); }

Tensor is_inf_op(Call& call) {
  const Tensor& x = call.input(0);
  return (equal(x, INFINITY) & call.flag("detect_positive")) |
         (equal(x, -INFINITY) & call.flag("detect_negative"));
}

// The upper bound comes last, so it wins where the bounds cross.
Tensor clip_op(Call& call) {
  Tensor x = call.input(0);
  if (call.has("min")) x = maximum(x, call.get<double>("min"));
  if (call.has_input(1)) x = maximum(x, scalar_input(call, 1));
  if (call.has("max")) x = minimum(x, call.get<double>("max"));
  if (call.has_input(2)) x = minimum(x, scalar_input(call, 2));
  return x;
}

const OpFamily kUnary{
    {"Abs", unary_op<UnaryOp::Abs>, {.does_shape_arithmetic = true, .is_one_primitive = true}},
    {"Neg", unary_op<UnaryOp::Neg>, {.does_shape_arithmetic = true, .is_one_primitive = true}},
    {"Sign", unary_op<UnaryOp::Sign>, {.is_one_primitive = true}},
    {"Floor", unary_op<UnaryOp::Floor>, {.is_one_primitive = true}},
    {"Ceil", unary_op<UnaryOp::Ceil>, {.is_one_primitive = true}},
    {"Round", unary_op<UnaryOp::Round>, {.is_one_primitive = true}},
    {"Sqrt", unary_op<UnaryOp::Sqrt>, {.positive_inputs = {0}, .is_one_primitive = true}},
    {"Exp", unary_op<UnaryOp::Exp>, {.is_one_primitive = true}},
    {"Expm1", unary_op<UnaryOp::Expm1>, {.is_one_primitive = true}},
    {"Log1p", unary_op<UnaryOp::Log1p>, {.positive_inputs = {0}, .is_one_primitive = true}},
    {"Log", unary_op<UnaryOp::Log>, {.positive_inputs = {0}, .is_one_primitive = true}},
    {"Sigmoid", unary_op<UnaryOp::Sigmoid>, {.is_one_primitive = true}},
    {"Sin", unary_op<UnaryOp::Sin>, {.is_one_primitive = true}},
    {"Cos", unary_op<UnaryOp::Cos>, {.is_one_primitive = true}},
    {"Tan", unary_op<UnaryOp::Tan>, {.is_one_primitive = true}},
    {"Asin", unary_op<UnaryOp::Asin>, {.is_one_primitive = true}},
    {"Acos", unary_op<UnaryOp::Acos>, {.is_one_primitive = true}},
    {"Atan", unary_op<UnaryOp::Atan>, {.is_one_primitive = true}},
    {"Sinh", unary_op<UnaryOp::Sinh>, {.is_one_primitive = true}},
    {"Cosh", unary_op<UnaryOp::Cosh>, {.is_one_primitive = true}},
    {"Tanh", unary_op<UnaryOp::Tanh>, {.is_one_primitive = true}},
    {"Asinh", unary_op<UnaryOp::Asinh>, {.is_one_primitive = true}},
    {"Acosh", unary_op<UnaryOp::Acosh>, {.is_one_primitive = true}},
    {"Atanh", unary_op<UnaryOp::Atanh>, {.is_one_primitive = true}},
    {"Reciprocal", reciprocal_op, {.positive_inputs = {0}}},
    {"Erf", erf_op},
    {"IsNaN", is_nan_op},
    {"IsInf", is_inf_op},
    {"Clip", clip_op},
};

}  // namespace
}  // namespace parity
