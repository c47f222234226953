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

}  // namespace parity::bounds
