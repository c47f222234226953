#version 450
// From an element of kType to one whose type is kOp.
// Elements: 1 2 4 8
// Results: 1 2 4 8
#define KEEPS_BITS
#include "common.glsl"
#include "map_one.glsl"

const Word kTopBit = Word(1) << (8 * BYTES - 1);
const Word kResultTopBit = Word(1) << (8 * RESULT_BYTES - 1);

Format format_of(int bytes) { return bytes == 2 ? kHalf : bytes == 4 ? kSingle : kDouble; }

// Saturating, and with NaN as 0.
Word to_integer(Word x) {
  bool is_negative = x >= kTopBit;
  Word size = x & (kTopBit - 1);
  if (size > infinity_of(format_of(BYTES)) || (kOp == kUint && is_negative)) return 0;
  Parts parts = parts_of(size, format_of(BYTES));
  int top = format_of(BYTES).mantissa_bits + parts.exponent;
  if (top >= 8 * RESULT_BYTES - int(kOp == kInt) || size == infinity_of(format_of(BYTES))) {
    return kOp == kUint ? ~Word(0) : kResultTopBit - Word(!is_negative);
  }
  if (top < 0) return 0;
  size = parts.mantissa << max(parts.exponent, 0) >> max(-parts.exponent, 0);
  return is_negative ? 0 - size : size;
}

Word apply(Word x) {
  if (kType == kFloat) {
    return kOp == kFloat ? converted(x, format_of(BYTES), format_of(RESULT_BYTES)) : to_integer(x);
  }
  bool is_negative = kType == kInt && x >= kTopBit;
  if (is_negative) x |= 0 - kTopBit;
  if (kOp != kFloat) return x;
  Word size = nearest_float(is_negative ? 0 - x : x, 0, format_of(RESULT_BYTES));
  return is_negative ? kResultTopBit | size : size;
}
