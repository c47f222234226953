#version 450
// round_to_float(), for float8e8m0.
// Elements: 2 4 8
#include "common.glsl"

#define SETTINGS uint mode; bool saturates;
#include "map_one.glsl"

const uint kUp = 0, kDown = 1, kNearest = 2;  // Rounding::Mode

Word apply(Word x) {
  if (is_nan(x)) return kNan;
  Word size = clamp(size_of(x), nearest_float(1, -127), two_to_the(127));
  if (size != size_of(x) && !saturates) return kNan;
  Parts parts = parts_of(size);
  bool goes_up = (mode == kUp && parts.mantissa > kLeadingOne) ||
                 (mode == kNearest && parts.mantissa >= kLeadingOne + kLeadingOne / 2);
  return nearest_float(goes_up ? 2 : 1, parts.exponent + kMantissaBits);
}
