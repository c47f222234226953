#include "judge/elements/tolerance.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "core/float_format.h"
#include "core/vectors.h"
#include "judge/elements/chunks.h"
#include "judge/numbers.h"

namespace parity {
namespace {

// Where the values start that dwarf the rest. Infinite if there are none.
double least_outlier(const HostTensor& values) {
  // By the exponent field of a double.
  constexpr int kBias = 1023;
  std::array<bool, 2 * kBias + 2> has_binade{};
  for_each_chunk<double>(values, [&](int64_t /*start*/, std::span<const double> chunk) {
    for (const double value : chunk)
      has_binade[std::bit_cast<uint64_t>(std::abs(value)) >> 52] = true;
  });
  // Zeros stand for values of ordinary size, so that a mask of 0 and -1e9 has a gap too.
  bool has_smaller = has_binade.front();
  int top = 0;
  for (int exponent = 1 - kBias; exponent <= kBias; ++exponent) {
    if (!has_binade[exponent + kBias]) continue;
    if (has_smaller && exponent - top >= kOutlierGap && exponent >= kSmallestOutlierExponent)
      return std::ldexp(1.0, exponent);
    has_smaller = true;
    top = exponent;
  }
  return INFINITY;
}

}  // namespace

// These loops have an index, since GCC refuses `omp simd` over a range.
double largest_size(const HostTensor& values, double limit) {
  double overall = 0;
  for_each_chunk<double>(values, [&](int64_t /*start*/, std::span<const double> chunk) {
    overall = in_vectors([=] {
      double largest = overall;
#pragma omp simd reduction(max : largest)
      for (size_t i = 0; i < chunk.size(); ++i) {  // NOLINT(modernize-loop-convert)
        const double size = std::abs(chunk[i]) < limit ? std::abs(chunk[i]) : 0;
        largest = size > largest ? size : largest;
      }
      return largest;
    });
  });
  return overall;
}

double typical_size(const HostTensor& values) {
  double largest = largest_size(values);
  const double limit = largest >= 1 << kSmallestOutlierExponent ? least_outlier(values) : INFINITY;
  if (largest >= limit) largest = largest_size(values, limit);
  if (!std::isnormal(largest)) return 0;
  // So that no square overflows.
  const double scale = std::ldexp(1.0, -std::ilogb(largest));
  double all_squares = 0;
  double all_counted = 0;
  for_each_chunk<double>(values, [&](int64_t /*start*/, std::span<const double> chunk) {
    std::tie(all_squares, all_counted) = in_vectors([=] {
      double squares = 0;
      double counted = 0;
#pragma omp simd reduction(+ : squares, counted)
      for (size_t i = 0; i < chunk.size(); ++i) {  // NOLINT(modernize-loop-convert)
        const bool counts = std::abs(chunk[i]) < limit;
        const double scaled = counts ? chunk[i] * scale : 0;
        squares += scaled * scaled;
        counted += counts ? 1.0 : 0.0;
      }
      return std::pair(all_squares + squares, all_counted + counted);
    });
  });
  return std::sqrt(all_squares / all_counted) / scale;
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
