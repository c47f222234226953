#include "compare/tolerance.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "compare/chunks.h"
#include "core/float_format.h"

namespace parity {
namespace {

// No value of a real activation lies this many powers of two above the next smaller one.
// A mask does: -10000 is 9 above scores of about 16.
constexpr int kOutlierGap = 8;
// Nor does a gap below this count: what lies under it there is rounding noise around zero.
constexpr int kSmallestOutlierExponent = 13;

}  // namespace

double typical_size(const HostTensor& values) {
  struct Binade {
    int64_t count = 0;
    double squares = 0;  // In units of the binade, so that they cannot overflow.
  };
  std::map<int, Binade> binades;
  int64_t count = 0;
  for_each_chunk<double>(values, [&](int64_t /*start*/, std::span<const double> chunk) {
    for (const double value : chunk) {
      if (value == 0) ++count;
      if (value == 0 || !std::isfinite(value)) continue;
      int exponent = 0;
      const double fraction = std::frexp(value, &exponent);
      Binade& binade = binades[exponent];
      ++binade.count;
      binade.squares += fraction * fraction;
    }
  });

  int top = binades.empty() ? 0 : binades.begin()->first;
  // Zeros stand for values of ordinary size, so that a mask of 0 and -1e9 has a gap too.
  if (count > 0) top = std::min(top, 0);
  double squares = 0;
  for (const auto& [exponent, binade] : binades) {
    if (exponent - top >= kOutlierGap && exponent >= kSmallestOutlierExponent) break;
    squares = std::ldexp(squares, 2 * (top - exponent)) + binade.squares;
    count += binade.count;
    top = exponent;
  }
  return count == 0 ? 0 : std::ldexp(std::sqrt(squares / static_cast<double>(count)), top);
}

Allowance::Allowance(const Accuracy& accuracy, const HostTensor& want, DType storage)
    : ulp_type_(want.type()) {
  const DType type = want.type();
  if (accuracy.is_exact && !accuracy.custom) {
    tolerance_ = {0, 0};
    if (is_float(storage) &&
        float_format(storage).mantissa_bits < float_format(type).mantissa_bits) {
      ulps_ = 0.5;
      ulp_type_ = storage;
    }
    return;
  }
  if (bit_width(type) == 16) ulps_ = 2;
  if (accuracy.custom) {
    tolerance_ = *accuracy.custom;
  } else if (accuracy.float64_relative && type == DType::Float64 && storage == DType::Float64) {
    // ONNX's two terms keep their ratio.
    tolerance_.absolute *= *accuracy.float64_relative / tolerance_.relative;
    tolerance_.relative = *accuracy.float64_relative;
  } else if (accuracy.scales_with_values) {
    tolerance_.absolute = kShareOfTypicalSize * typical_size(want);
  }
}

double Allowance::at(double want) const {
  const double allowed = tolerance_.absolute + tolerance_.relative * std::abs(want);
  if (ulps_ == 0) return allowed;
  // A value past the type's range has no last place there.
  const double nearest = std::min(std::abs(want), float_format(ulp_type_).max);
  return std::max(allowed, ulps_ * unit_in_last_place(nearest, ulp_type_));
}

}  // namespace parity
