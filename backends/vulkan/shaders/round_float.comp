#version 450
// round_to_float(), for every narrow float but float8e8m0.
// Elements: 2 4 8
#include "common.glsl"

#define SETTINGS                                            \
  int mantissa_bits; int min_exponent; bool has_negative_zero; \
  Bits largest; Bits from_overflow; Bits from_nan;
#include "map_one.glsl"

Word apply(Word x) {
  if (is_nan(x)) return word_of(from_nan);
  Word size = size_of(x);
  if (size != 0 && size != kInfinity) {
    Parts parts = parts_of(x);
    int unit = max(parts.exponent + kMantissaBits, min_exponent) - mantissa_bits;
    size = nearest_float(shift_to_nearest(parts.mantissa, unit - parts.exponent), unit);
  }
  if (size > word_of(largest)) size = word_of(from_overflow);
  return is_nan(size) || (size == 0 && !has_negative_zero) ? size : sign_of(x) | size;
}
