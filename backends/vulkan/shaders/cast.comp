#version 450
// Between floats and the integers of kType. kOp is 1 toward floats.
#include "common.glsl"
#include "arithmetic.glsl"
#include "map_one.glsl"

uint to_float(uint x) {
  return (is_negative_integer(x) ? kSignBit : 0) | nearest_float(integer_size(x), 0);
}

// Vulkan leaves the conversion undefined outside the integer's range.
uint to_integer(uint x) {
  bool is_negative = sign_of(x) != 0;
  if (is_nan(x) || (kType == kUint && is_negative)) return 0;
  if (size_of(x) >= as_bits(kType == kInt ? 2147483648.0 : 4294967296.0)) {
    return identity(is_negative ? kMax : kMin);
  }
  uint size = uint(as_float(size_of(x)));
  return is_negative ? 0 - size : size;
}

uint apply(uint x) { return kOp == 1 ? to_float(x) : to_integer(x); }
