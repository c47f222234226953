#include "judge/elements/tolerance.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "core/float_format.h"
#include "judge/elements/chunks.h"
#include "judge/numbers.h"

namespace parity {
namespace {}  // namespace

double typical_size(const HostTensor& values) {
  struct Binade {
    int64_t count = 0;
    double squares = 0;  // In units of the binade, so that they cannot overflow.
  };
  // By the exponent field of a double.
  constexpr int kBias = 1023;
  std::vector<Binade> binades(2 * kBias + 2);
  for_each_chunk<double>(values, [&](int64_t /*start*/, std::span<const double> chunk) {
    for (const double value : chunk) {
      const auto bits = std::bit_cast<uint64_t>(std::abs(value));
      const auto mantissa =
          std::bit_cast<double>((bits << 12 >> 12) | std::bit_cast<uint64_t>(1.0));
      Binade& binade = binades[bits >> 52];
      ++binade.count;
      binade.squares += mantissa * mantissa;
    }
  });

  // The first binade holds the zeros, and the last what is not finite. Zeros stand for values of
  // ordinary size, so that a mask of 0 and -1e9 has a gap too.
  int64_t count = binades.front().count;
  int top = 0;
  double squares = 0;
  for (int exponent = 1 - kBias; exponent <= kBias; ++exponent) {
    const Binade& binade = binades[exponent + kBias];
    if (binade.count == 0) continue;
    if (count > 0 && exponent - top >= kOutlierGap && exponent >= kSmallestOutlierExponent) break;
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
  if (bit_width(type) == 16) ulps_ = kLeastNarrowUlps;
  if (accuracy.custom) tolerance_ = *accuracy.custom;
  if (accuracy.float64_relative && type == DType::Float64 && storage == DType::Float64) {
    // ONNX's two terms keep their ratio.
    const Tolerance usual;
    if (tolerance_.absolute == usual.absolute)
      tolerance_.absolute *= *accuracy.float64_relative / usual.relative;
    tolerance_.relative = *accuracy.float64_relative;
  } else if (accuracy.share_of_size && !accuracy.custom) {
    tolerance_.absolute = *accuracy.share_of_size * typical_size(want);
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
