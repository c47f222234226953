#version 450
// Elements: 1 2 4 8 double
#include "common.glsl"
#include "arithmetic.glsl"
#ifdef Real
#include "exponential.glsl"
#include "power.glsl"
#endif
#include "map_two.glsl"

// BinaryOp
const uint kAdd = 0, kSub = 1, kMul = 2, kDiv = 3, kRem = 4, kPow = 5, kLesser = 6, kGreater = 7,
           kAnd = 8, kOr = 9, kXor = 10, kShiftLeft = 11, kShiftRight = 12;

// On sizes, since Vulkan leaves negative operands, a zero divisor and INT_MIN / -1 undefined.
Word integer_quotient(Word a, Word b) {
  Word size = b == 0 ? 0 : integer_size(a) / max(integer_size(b), Word(1));
  return is_negative_integer(a ^ b) ? 0 - size : size;
}

Word integer_remainder(Word a, Word b) { return b == 0 ? 0 : a - integer_quotient(a, b) * b; }

Word integer_power(Word base, Word exponent) {
  if (is_negative_integer(exponent) && integer_size(base) != 1) return 0;
  Word power = 1;
  for (; exponent != 0; exponent >>= 1) {
    if ((exponent & 1) != 0) power *= base;
    base *= base;
  }
  return power;
}

Word apply(Word a, Word b) {
  if (kOp == kAdd) return add(a, b);
  if (kOp == kSub) return add(a, negate(b));
  if (kOp == kMul) return multiply(a, b);
#ifdef Real
  if (kType == kFloat && kOp == kDiv) return float_quotient(a, b);
  if (kType == kFloat && kOp == kRem) return float_remainder(a, b);
  if (kType == kFloat && kOp == kPow) return float_power(a, b);
#endif
  if (kOp == kDiv) return integer_quotient(a, b);
  if (kOp == kRem) return integer_remainder(a, b);
  if (kOp == kPow) return integer_power(a, b);
  if (kOp == kLesser) return combine(kMin, a, b);
  if (kOp == kGreater) return combine(kMax, a, b);
  if (kOp == kAnd) return a & b;
  if (kOp == kOr) return a | b;
  if (kOp == kXor) return a ^ b;
  if (b >= kBits) return 0;
  return kOp == kShiftLeft ? a << b : a >> b;
}
