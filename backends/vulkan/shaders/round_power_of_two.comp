#version 450
// round_to_float(), for float8e8m0.
#include "common.glsl"
#include "float_bits.glsl"

#define SETTINGS uint mode; bool saturates;
#include "map_one.glsl"

const uint kUp = 0, kDown = 1, kNearest = 2;  // Rounding::Mode
const uint kSmallest = 0x00400000u;           // 2^-127
const uint kLargest = 0x7F000000u;            // 2^127

uint apply(uint x) {
  if (is_nan(x)) return kNan;
  uint size = clamp(size_of(x), kSmallest, kLargest);
  if (size != size_of(x) && !saturates) return kNan;
  Parts parts = parts_of(size);
  bool goes_up = (mode == kUp && parts.mantissa > kLeadingOne) ||
                 (mode == kNearest && parts.mantissa >= kLeadingOne + kLeadingOne / 2);
  return nearest_float(goes_up ? 2 : 1, parts.exponent + 23);
}
