#pragma once

#include <cstdint>

#include "core/dtype.h"

namespace parity {

struct FloatFormat {
  int exponent_bits;
  int mantissa_bits;
  int bias;
  double max;  // The largest finite value.
  bool has_infinity;
  bool has_nan;
  bool has_negative_zero;
  uint32_t nan_bits;  // Narrow types only.

  // The exponent of the smallest normal number.
  int min_exponent() const { return 1 - bias; }
};

const FloatFormat& float_format(DType type);

// Cast's options for the float8 types.
struct Rounding {
  enum class Mode : uint8_t { Up, Down, Nearest };

  bool saturate = false;  // Overflow gives the largest finite value, not infinity or NaN.
  Mode mode = Mode::Up;   // For float8e8m0 alone. Every other type rounds to nearest even.
};

// The value of narrow float `type` that ONNX's Cast gives for `value`.
double round_to_float(double value, DType type, Rounding rounding = {});

// Between a narrow float's value and its bits. Encoding rounds first.
uint32_t encode_float(double value, DType type);
float decode_float(uint32_t bits, DType type);

// The gap from |value| to the next number of float `type` above it.
double unit_in_last_place(double value, DType type);

}  // namespace parity
