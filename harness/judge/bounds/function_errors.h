#pragma once

#include "judge/bounds/noise.h"
#include "judge/numbers.h"

namespace parity::bounds {

// The error of a good implementation of an elementary function, as a standard deviation in last
// places of the working format. The bound comes to eight times this.
struct FunctionError {
  double of_result = kFunctionDeviation;
  // The usual formula adds or subtracts 1, as exp(x) - 1 does, so small results lose their bits.
  double of_one = 0;
  // Reducing the argument x rounds it: by the last place of min(|x|, 1), and by |x| last places of
  // the result.
  double of_argument = 0;
  double per_unit_of_argument = 0;
  // Whatever the result is, and for each unit of its square.
  double absolute = 0;
  double per_square_of_result = 0;
  Range range;
};

// Empty for the ops that do not round.
inline std::optional<FunctionError> function_error(UnaryOp op) {
  switch (op) {
    case UnaryOp::Neg:
    case UnaryOp::Abs:
    case UnaryOp::Sign:
    case UnaryOp::Floor:
    case UnaryOp::Ceil:
    case UnaryOp::Round:
      return std::nullopt;
    case UnaryOp::Sqrt:
      return FunctionError{.of_result = kRoundingDeviation};
    case UnaryOp::Exp:
    case UnaryOp::Sinh:
    case UnaryOp::Cosh:
      return FunctionError{.per_unit_of_argument = kDeviationPerUnit};
    case UnaryOp::Expm1:
      return FunctionError{.of_one = kDeviationNearOne,
                           .per_unit_of_argument = kDeviationPerUnit,
                           .range = {.low = -1}};
    case UnaryOp::Log1p:
      return FunctionError{.of_one = kDeviationNearOne};
    case UnaryOp::Sigmoid:  // As (1 + tanh(x / 2)) / 2.
      return FunctionError{.of_one = kDeviationNearOne, .range = {0, 1}};
    case UnaryOp::Erf:
      return FunctionError{.of_one = kDeviationOfErf, .range = {-1, 1}};
    case UnaryOp::Tanh:
      return FunctionError{.range = {-1, 1}};
    case UnaryOp::Sin:
    case UnaryOp::Cos:
      return FunctionError{.of_argument = kDeviationOfArgument, .range = {-1, 1}};
    case UnaryOp::Log:
    case UnaryOp::Tan:
    case UnaryOp::Asin:
    case UnaryOp::Acos:
    case UnaryOp::Atan:
    case UnaryOp::Asinh:
    case UnaryOp::Acosh:
    case UnaryOp::Atanh:
      break;
  }
  return FunctionError{};
}

// `error`, widened to the limits in the section "Floating Point Accuracy" of the WebGPU Shading
// Language, for its f32 or its f16. It defines the hyperbolic functions by their usual formulas.
inline FunctionError as_in_wgsl(UnaryOp op, FunctionError error, bool is_float16) {
  const auto limit = [=](double of_f32, double of_f16) {
    return (is_float16 ? of_f16 : of_f32) * kKnownErrorsPerDeviation / kBoundInDeviations;
  };
  const double of_exp_near_one = limit(3 * 0x1p-23, 0x1p-10);
  switch (op) {
    case UnaryOp::Tanh:
      error.absolute = std::max(limit(1e-5, 1e-5), 2 * of_exp_near_one);
      break;
    case UnaryOp::Sinh:
    case UnaryOp::Expm1:
      error.absolute = of_exp_near_one;
      [[fallthrough]];
    case UnaryOp::Exp:
    case UnaryOp::Cosh:
    case UnaryOp::Sigmoid:
      error.per_unit_of_argument = limit(2, 2);
      break;
    case UnaryOp::Log:
    case UnaryOp::Log1p:
    case UnaryOp::Asinh:
    case UnaryOp::Acosh:
    case UnaryOp::Atanh:
      error.absolute = limit(0x1p-21, 0x1p-7);
      break;
    case UnaryOp::Tan:
      error.per_square_of_result = limit(0x1p-11, 0x1p-7);
      [[fallthrough]];
    case UnaryOp::Sin:
    case UnaryOp::Cos:
      error.absolute = limit(0x1p-11, 0x1p-7);
      break;
    case UnaryOp::Asin:
    case UnaryOp::Acos:
      error.absolute = limit(6.81e-5, 3.91e-3);
      [[fallthrough]];
    case UnaryOp::Atan:
      error.of_result = limit(4096, 5);
      break;
    default:
      break;
  }
  return error;
}

}  // namespace parity::bounds
