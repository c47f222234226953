#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

// Arithmetic on one element, as the primitive interface defines it and with no undefined cases.
namespace parity::cpu {

// Signed overflow is undefined, and unsigned arithmetic wraps to the same bits.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

// Float sums and products build up in double, so that a long one stays accurate.
template <class T>
using Accumulator = std::conditional_t<std::is_floating_point_v<T>, double, T>;

template <class T>
bool is_nan(T x) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(x);
  return false;
}

template <class T>
T logistic(T x) {
  // The exponent is never positive, so nothing overflows and small results keep their precision.
  const T decay = std::exp(-std::abs(x));
  return (x < 0 ? decay : 1) / (1 + decay);
}

struct Add {
  template <class T>
  T operator()(T a, T b) const {
    return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
  }
};

struct Subtract {
  template <class T>
  T operator()(T a, T b) const {
    return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
  }
};

struct Multiply {
  template <class T>
  T operator()(T a, T b) const {
    return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
  }
};

struct Minimum {
  template <class T>
  T operator()(T a, T b) const {
    return b < a || is_nan(b) ? b : a;
  }
};

struct Maximum {
  template <class T>
  T operator()(T a, T b) const {
    return a < b || is_nan(b) ? b : a;
  }
};

struct Divide {
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      if (b == 0) return 0;
      if (std::is_signed_v<T> && b == static_cast<T>(-1)) return Subtract{}(T{0}, a);
    }
    return a / b;
  }
};

struct Remainder {
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      return b == 0 || (std::is_signed_v<T> && b == static_cast<T>(-1)) ? 0 : a % b;
    } else {
      return std::fmod(a, b);
    }
  }
};

struct Power {
  template <class T>
  T operator()(T base, T exponent) const {
    if constexpr (std::is_integral_v<T>) {
      if constexpr (std::is_signed_v<T>) {
        if (exponent < 0 && base != 1 && base != -1) return 0;
      }
      T result = 1;
      for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
        if ((bits & 1) != 0) result = Multiply{}(result, base);
        base = Multiply{}(base, base);
      }
      return result;
    } else {
      return std::pow(base, exponent);
    }
  }
};

}  // namespace parity::cpu
