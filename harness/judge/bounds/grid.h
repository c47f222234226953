#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include <set>
#include <string>
#include "core/float_format.h"
#include "core/working_precision.h"
#include "judge/numbers.h"

namespace parity::bounds {

// All that is assumed about how a backend computes.
struct Arithmetic {
  WorkingPrecision precision = WorkingPrecision::F32;
  bool sums_in_float16 = false;  // Where the terms are float16.
  bool wgsl_functions = false;
  bool narrows_float64 = false;
  // Inputs and weights of 16 bits are the rounded forms of wider ones, as after a conversion.
  bool has_rounded_sources = false;
  // Subnormals of 16 bits may be flushed too, wherever they are held.
  bool flushes_narrow_floats = false;
  // The inputs that a backend showed in the middle of a run. It may have gone on with more bits.
  std::set<std::string> traced_inputs;
  bool recomputes_inputs = false;  // Or with other last bits, in float32 too.
  // A sum may be multiplied out with its neighbours. False for a single step that has none.
  bool regroups = true;

  // The format of the insides of a step.
  DType work_format(DType storage) const { return narrows_float64 ? DType::Float32 : storage; }
  // The format in which inputs and results are held.
  DType kept_format(DType storage) const {
    if (work_format(storage) == DType::Float64) return DType::Float64;
    if (precision == WorkingPrecision::F16) return DType::Float16;
    return precision == WorkingPrecision::BF16 ? DType::BFloat16 : DType::Float32;
  }

  // That of the insides of elementary functions.
  DType function_format(DType storage) const {
    return wgsl_functions && kept_format(storage) == DType::Float16 ? DType::Float16
                                                                    : work_format(storage);
  }

  // That of accumulators.
  DType sum_format(DType storage) const {
    return sums_in_float16 && kept_format(storage) == DType::Float16 ? DType::Float16
                                                                     : work_format(storage);
  }

  auto operator<=>(const Arithmetic&) const = default;
};

// The numbers of one float format, among those of a storage type T that is at least as wide.
template <class T>
class Grid {
 public:
  explicit Grid(int mantissa_bits, int min_exponent)
      : step_(std::ldexp(T{1}, -mantissa_bits)),
        least_normal_(std::ldexp(T{1}, min_exponent)),
        unused_bits_((Bits{1} << (kMantissaBits - mantissa_bits)) - 1) {}
  explicit Grid(DType format)
      : Grid(float_format(format).mantissa_bits, float_format(format).min_exponent()) {}

  T least_normal() const { return least_normal_; }
  T unit_roundoff() const { return step_ / 2; }

  T last_place(T value) const {
    const T binade = std::bit_cast<T>(std::bit_cast<Bits>(value) & kExponentBits);
    return std::max(binade, least_normal_) * step_;
  }

  bool holds(T value) const {
    const bool is_in_range = (std::abs(value) >= least_normal_) | (value == 0);
    return ((std::bit_cast<Bits>(value) & unused_bits_) == 0) & is_in_range;
  }

  // The standard deviation of rounding a value of this size. One that underflows loses no more
  // than itself, and its noise must not change its sign.
  T rounding(T value) const {
    return std::min(static_cast<T>(kRoundingDeviation) * last_place(value), std::abs(value) / 4);
  }
  T rounding_unless_held(T value) const { return holds(value) ? 0 : rounding(value); }

 private:
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  static constexpr int kMantissaBits = std::numeric_limits<T>::digits - 1;
  static constexpr auto kExponentBits = std::bit_cast<Bits>(std::numeric_limits<T>::infinity());

  T step_;
  T least_normal_;
  Bits unused_bits_;
};

// Numbers so short that they were most likely chosen, and not computed.
template <class T>
Grid<T> short_numbers() {
  return Grid<T>(kShortNumberBits, std::numeric_limits<float>::min_exponent - 1);
}

// Calls `visitor` with a zero of float storage's C++ type.
template <class Visitor>
auto visit_float(DType storage, const Visitor& visitor) {
  return storage == DType::Float32 ? visitor(float{}) : visitor(double{});
}

}  // namespace parity::bounds
