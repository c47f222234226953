#include "core/math.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

template <CompareOp kOp>
Tensor compare_op(Call& call) {
  const auto [a, b] = binary_operands(call);
  return compare(kOp, a, b);
}

template <CompareOp kOp>
Tensor swapped_compare_op(Call& call) {
  const auto [a, b] = binary_operands(call);
  return compare(kOp, b, a);
}

Tensor not_op(Call& call) { return logical_not(call.input(0)); }

// In two's complement, flipping every bit subtracts from all ones.
Tensor bitwise_not_op(Call& call) { return -call.input(0) - 1; }

// The primitive moves zeros in, so a negative number is shifted with its bits flipped.
Tensor bit_shift_op(Call& call) {
  const Tensor& x = call.input(0);
  const auto op = call.choice<BinaryOp>(
      "direction", {{"LEFT", BinaryOp::ShiftLeft}, {"RIGHT", BinaryOp::ShiftRight}});
  if (op == BinaryOp::ShiftLeft || !is_signed_integer(x.type()))
    return binary(op, x, call.input(1));
  const Tensor fill = -cast(x < 0, x.type());
  return binary(op, x ^ fill, call.input(1)) ^ fill;
}

Tensor where_op(Call& call) { return where(call.input(0), call.input(1), call.input(2)); }

const OpFamily kLogic{
    {"Equal", compare_op<CompareOp::Equal>, {.does_shape_arithmetic = true}},
    {"Less", compare_op<CompareOp::Less>, {.does_shape_arithmetic = true, .length_inputs = {0, 1}}},
    {"LessOrEqual", compare_op<CompareOp::LessEqual>, {.length_inputs = {0, 1}}},
    {"Greater",
     swapped_compare_op<CompareOp::Less>,
     {.does_shape_arithmetic = true, .length_inputs = {0, 1}}},
    {"GreaterOrEqual", swapped_compare_op<CompareOp::LessEqual>, {.length_inputs = {0, 1}}},
    {"And", binary_op<BinaryOp::And>, {.does_shape_arithmetic = true}},
    {"Or", binary_op<BinaryOp::Or>, {.does_shape_arithmetic = true}},
    {"Xor", binary_op<BinaryOp::Xor>},
    {"Not", not_op, {.does_shape_arithmetic = true}},
    {"BitwiseAnd", binary_op<BinaryOp::And>},
    {"BitwiseOr", binary_op<BinaryOp::Or>},
    {"BitwiseXor", binary_op<BinaryOp::Xor>},
    {"BitwiseNot", bitwise_not_op},
    {"BitShift", bit_shift_op},
    {"Where", where_op, {.data = DataFlow::Moved, .does_shape_arithmetic = true}},
};

}  // namespace
}  // namespace parity
