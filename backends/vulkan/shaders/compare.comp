#version 450
// Elements: 1 2 4 8
// Results: 1 4
#include "common.glsl"
#include "arithmetic.glsl"
#include "map_two.glsl"

const uint kEqual = 0, kNotEqual = 1, kLess = 2, kLessEqual = 3;  // CompareOp

Word apply(Word a, Word b) {
  if (holds_nan(a) || holds_nan(b)) return uint(kOp == kNotEqual);
  if (kOp == kEqual) return uint(order_key(a) == order_key(b));
  if (kOp == kNotEqual) return uint(order_key(a) != order_key(b));
  if (kOp == kLess) return uint(order_key(a) < order_key(b));
  return uint(order_key(a) <= order_key(b));
}
