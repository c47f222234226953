#version 450
// round_to_float(), for every narrow float but float8e8m0.
#include "common.glsl"
#include "float_bits.glsl"

#define SETTINGS                                            \
  int mantissa_bits; int min_exponent; bool has_negative_zero; \
  uint largest; uint from_overflow; uint from_nan;
#include "map_one.glsl"

uint apply(uint x) {
  if (is_nan(x)) return from_nan;
  uint size = size_of(x);
  if (size != 0 && size != kInfinity) {
    Parts parts = parts_of(x);
    int unit = max(parts.exponent + 23, min_exponent) - mantissa_bits;
    size = nearest_float(shift_to_nearest(parts.mantissa, unit - parts.exponent), unit);
  }
  if (size > largest) size = from_overflow;
  return is_nan(size) || (size == 0 && !has_negative_zero) ? size : sign_of(x) | size;
}
