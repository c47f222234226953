#include "core/float_format.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <limits>

#include "core/error.h"

namespace parity {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr FloatFormat kFloat64{11, 52, 1023, DBL_MAX, true, true, true, 0};
constexpr FloatFormat kFloat32{8, 23, 127, FLT_MAX, true, true, true, 0};
constexpr FloatFormat kFloat16{5, 10, 15, 65504, true, true, true, 0x7E00};
constexpr FloatFormat kBFloat16{8, 7, 127, 0x1.FEp127, true, true, true, 0x7FC0};
constexpr FloatFormat kE4M3FN{4, 3, 7, 448, false, true, true, 0x7F};
constexpr FloatFormat kE4M3FNUZ{4, 3, 8, 240, false, true, false, 0x80};
constexpr FloatFormat kE5M2{5, 2, 15, 57344, true, true, true, 0x7E};
constexpr FloatFormat kE5M2FNUZ{5, 2, 16, 57344, false, true, false, 0x80};
constexpr FloatFormat kE2M3{2, 3, 1, 7.5, false, false, true, 0};
constexpr FloatFormat kE3M2{3, 2, 3, 28, false, false, true, 0};
constexpr FloatFormat kE2M1{2, 1, 1, 6, false, false, true, 0};
constexpr FloatFormat kE8M0{8, 0, 127, 0x1p127, false, true, false, 0xFF};

// These two run for each element of a narrow tensor, where libm's took a quarter of a verdict.
int exponent_of(double value, const FloatFormat& format) {
  const auto field = static_cast<int>(std::bit_cast<uint64_t>(std::abs(value)) >> 52);
  return std::max(std::isfinite(value) ? field - kFloat64.bias : std::ilogb(value),
                  format.min_exponent());
}

double power_of_two(int exponent) {
  if (std::abs(exponent) >= kFloat64.bias) return std::ldexp(1.0, exponent);
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + kFloat64.bias) << 52);
}

uint32_t sign_bit(const FloatFormat& format) {
  return 1U << (format.exponent_bits + format.mantissa_bits);
}

// float8e8m0 holds powers of two alone: no sign, no zero.
double round_to_power_of_two(double value, Rounding rounding) {
  constexpr double kMin = 0x1p-127;
  const double size = std::abs(value);
  if (std::isnan(value)) return kNan;
  if (size < kMin) return rounding.saturate ? kMin : kNan;
  if (size > kE8M0.max) return rounding.saturate ? kE8M0.max : kNan;
  const double below = std::ldexp(1.0, std::ilogb(size));
  const bool goes_up = (rounding.mode == Rounding::Mode::Up && size > below) ||
                       (rounding.mode == Rounding::Mode::Nearest && size >= 1.5 * below);
  return goes_up ? 2 * below : below;
}

}  // namespace

const FloatFormat& float_format(DType type) {
  switch (type) {
    case DType::Float64:
      return kFloat64;
    case DType::Float32:
      return kFloat32;
    case DType::Float16:
      return kFloat16;
    case DType::BFloat16:
      return kBFloat16;
    case DType::Float8E4M3FN:
      return kE4M3FN;
    case DType::Float8E4M3FNUZ:
      return kE4M3FNUZ;
    case DType::Float8E5M2:
      return kE5M2;
    case DType::Float8E5M2FNUZ:
      return kE5M2FNUZ;
    case DType::Float6E2M3:
      return kE2M3;
    case DType::Float6E3M2:
      return kE3M2;
    case DType::Float4E2M1:
      return kE2M1;
    case DType::Float8E8M0:
      return kE8M0;
    default:
      fail(type, " is not a float type");
  }
}

double round_to_float(double value, DType type, Rounding rounding) {
  if (type == DType::Float8E8M0) return round_to_power_of_two(value, rounding);
  const FloatFormat& format = float_format(type);
  if (std::isnan(value)) return format.has_nan ? value : -0.0;

  if (std::isfinite(value)) {
    const double step = unit_in_last_place(value, type);
    value = std::nearbyint(value / step) * step;
  }
  if (std::abs(value) > format.max) {
    if (rounding.saturate || !format.has_nan) return std::copysign(format.max, value);
    return format.has_infinity ? std::copysign(kInfinity, value) : kNan;
  }
  return value == 0 && !format.has_negative_zero ? 0.0 : value;
}

uint32_t encode_float(double value, DType type) {
  const FloatFormat& format = float_format(type);
  value = round_to_float(value, type);
  if (std::isnan(value)) return format.nan_bits;
  if (type == DType::Float8E8M0) return std::ilogb(value) + format.bias;

  const uint32_t sign = std::signbit(value) ? sign_bit(format) : 0;
  if (std::isinf(value)) return sign | (sign_bit(format) - (1U << format.mantissa_bits));
  // A normal number's leading 1 carries into the exponent field, so subnormals need no branch.
  const auto steps = static_cast<uint32_t>(std::abs(value) / unit_in_last_place(value, type));
  const uint32_t binade = exponent_of(value, format) - format.min_exponent();
  return sign | ((binade << format.mantissa_bits) + steps);
}

float decode_float(uint32_t bits, DType type) {
  const FloatFormat& format = float_format(type);
  if (format.has_nan && bits == format.nan_bits) return NAN;
  if (type == DType::Float8E8M0) return std::ldexp(1.0F, static_cast<int>(bits) - format.bias);

  const uint32_t leading_one = 1U << format.mantissa_bits;
  const uint32_t mantissa = bits & (leading_one - 1);
  const auto field = static_cast<int>((bits & (sign_bit(format) - 1)) >> format.mantissa_bits);
  double size = (field == 0 ? mantissa : mantissa + leading_one) *
                power_of_two(std::max(field, 1) - format.bias - format.mantissa_bits);
  if (size > format.max) size = format.has_infinity && mantissa == 0 ? kInfinity : kNan;
  return static_cast<float>((bits & sign_bit(format)) != 0 ? -size : size);
}

double unit_in_last_place(double value, DType type) {
  const FloatFormat& format = float_format(type);
  return power_of_two(exponent_of(value, format) - format.mantissa_bits);
}

}  // namespace parity
