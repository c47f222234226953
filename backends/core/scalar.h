#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include "core/dtype.h"

namespace parity {

// Converts a number, clamping what does not fit. A fraction truncates, and NaN becomes 0.
template <class To, class From>
To saturate(From value) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_floating_point_v<To>) {
    if constexpr (sizeof(To) < sizeof(From) && std::is_floating_point_v<From>) {
      if (std::isfinite(value) && std::abs(value) > Limits::max()) {
        return value < 0 ? Limits::lowest() : Limits::max();
      }
    }
  } else if constexpr (std::is_floating_point_v<From>) {
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  } else {
    if (std::cmp_less(value, Limits::min())) return Limits::min();
    if (std::cmp_greater(value, Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

// One number of any numeric type, held without loss.
class Scalar {
 public:
  template <class T>
    requires std::is_arithmetic_v<T>
  Scalar(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      value_ = static_cast<double>(value);
    } else if constexpr (std::is_signed_v<T>) {
      value_ = static_cast<int64_t>(value);
    } else {
      value_ = static_cast<uint64_t>(value);
    }
  }

  template <class T>
  T as() const {
    return std::visit([](auto value) { return saturate<T>(value); }, value_);
  }

  // Whether `storage` has room for the value. A float that is only rounded still fits;
  // one that overflows, or underflows to zero, does not.
  bool fits(DType storage) const;

  // The shortest text that reads back as the same value of `type`.
  std::string to_string(DType type = DType::Float64) const;

 private:
  std::variant<double, int64_t, uint64_t> value_;
};

// The identities of max and min: infinities for floats, the ends of the range for the rest.
Scalar lowest(DType type);
Scalar highest(DType type);

}  // namespace parity
