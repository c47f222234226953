#version 450
#include "common.glsl"
#include "arithmetic.glsl"
#include "exponential.glsl"
#include "power.glsl"
#include "map_two.glsl"

// BinaryOp
const uint kAdd = 0, kSub = 1, kMul = 2, kDiv = 3, kRem = 4, kPow = 5, kLesser = 6, kGreater = 7,
           kAnd = 8, kOr = 9, kXor = 10, kShiftLeft = 11, kShiftRight = 12;

// On sizes, since Vulkan leaves negative operands, a zero divisor and INT_MIN / -1 undefined.
uint integer_quotient(uint a, uint b) {
  uint size = b == 0 ? 0 : integer_size(a) / max(integer_size(b), 1u);
  return is_negative_integer(a ^ b) ? 0 - size : size;
}

uint integer_remainder(uint a, uint b) { return b == 0 ? 0 : a - integer_quotient(a, b) * b; }

uint integer_power(uint base, uint exponent) {
  if (is_negative_integer(exponent) && integer_size(base) != 1) return 0;
  uint power = 1;
  for (; exponent != 0; exponent >>= 1) {
    if ((exponent & 1) != 0) power *= base;
    base *= base;
  }
  return power;
}

uint apply(uint a, uint b) {
  if (kOp == kAdd) return add(a, b);
  if (kOp == kSub) return add(a, negate(b));
  if (kOp == kMul) return multiply(a, b);
  if (kOp == kDiv) return kType == kFloat ? divide(a, b) : integer_quotient(a, b);
  if (kOp == kRem) return kType == kFloat ? float_remainder(a, b) : integer_remainder(a, b);
  if (kOp == kPow) return kType == kFloat ? float_power(a, b) : integer_power(a, b);
  if (kOp == kLesser) return combine(kMin, a, b);
  if (kOp == kGreater) return combine(kMax, a, b);
  if (kOp == kAnd) return a & b;
  if (kOp == kOr) return a | b;
  if (kOp == kXor) return a ^ b;
  if (b >= 32) return 0;
  return kOp == kShiftLeft ? a << b : a >> b;
}
