#include "judge/elements/drift.h"

#include "core/vectors.h"
#include "judge/elements/closeness.h"
#include "judge/numbers.h"

namespace parity {
namespace {

// Over the elements that follow rounding smoothly.
struct ErrorSums {
  double count = 0;
  double signal = 0;
  double errors = 0;
  double squares = 0;
  double products = 0;

  ErrorSums plus(const double* gots, std::span<const double> wants, const double* reach) const {
    double n = count;
    double ww = signal;
    double e = errors;
    double ee = squares;
    double ew = products;
#pragma omp simd reduction(+ : n, ww, e, ee, ew)
    for (size_t i = 0; i < wants.size(); ++i) {
      const bool counts = is_number(gots[i] - wants[i]) & is_number(reach[i]);
      const double error = counts ? gots[i] - wants[i] : 0;
      const double wanted = counts ? wants[i] : 0;
      n += counts ? 1.0 : 0.0;
      ww += wanted * wanted;
      e += error;
      ee += error * error;
      ew += error * wanted;
    }
    return {n, ww, e, ee, ew};
  }
};

ErrorSums error_sums(const HostTensor& got, const HostTensor& want, const ElementRule& rule) {
  const TensorBounds& bounds = *rule.bounds;
  ErrorSums sums;
  for_each_chunk_pair(got, want, [&](int64_t start, std::span<double> gots, auto wants) {
    for (const std::vector<bool>* left_out : {rule.ignored, rule.at_padding}) {
      for (size_t i = 0; i < wants.size() && left_out != nullptr; ++i) {
        if ((*left_out)[start + i]) gots[i] = NAN;
      }
    }
    const double* reach = chunk_or_zeros(bounds.reach, start);
    const uint8_t* is_near = bounds.reach.empty() ? nullptr : &bounds.is_near_threshold[start];
    sums = in_vectors([=] {
      // An element that may jump is held to its own bound alone.
      for (size_t i = 0; is_near != nullptr && i < wants.size(); ++i) {
        const double wanted = wants[i];
        const bool may_jump = (is_near[i] != 0) & (reach[i] > 0) & is_number(gots[i]);
        gots[i] = may_jump ? wanted : gots[i];
      }
      return sums.plus(gots.data(), wants, reach);
    });
  });
  return sums;
}

// How much noise some elements may have, up to a factor that is the same for all.
struct NoiseSums {
  double count = 0;
  double signal = 0;
  double variances = 0;
  double weighed_variances = 0;

  void add(double square, double variance) {
    ++count;
    signal += square;
    variances += variance;
    weighed_variances += variance * square;
  }
  double deviation() const { return std::sqrt(variances / signal); }
  double deviation_of_slope() const { return std::sqrt(weighed_variances) / signal; }
};

// The bounds' limits are for all elements. Those outside the padding are fewer, and may be noisier.
DriftLimits limits_outside_padding(const HostTensor& want, const ElementRule& rule) {
  DriftLimits limits = *rule.bounds->drift;
  if (rule.at_padding == nullptr) return limits;
  const double last_place = unit_in_last_place(1, want.type());
  NoiseSums all;
  NoiseSums kept;
  for_each_chunk<double>(want, [&](int64_t start, std::span<const double> wants) {
    const double* reach = chunk_or_zeros(rule.bounds->reach, start);
    for (size_t i = 0; i < wants.size(); ++i) {
      const double square = wants[i] * wants[i];
      const double variance = reach[i] * reach[i] + last_place * last_place * square;
      if (!std::isfinite(variance)) continue;
      all.add(square, variance);
      if (!(*rule.at_padding)[start + i]) kept.add(square, variance);
    }
  });
  const double noisier = std::max(1.0, kept.deviation() / all.deviation());
  const double luckier = std::max(noisier * std::sqrt(all.count / kept.count),
                                  kept.deviation_of_slope() / all.deviation_of_slope());
  const double widening = std::lerp(noisier, luckier, limits.share_for_chance);
  // No more than if these elements had all the error that the whole may have.
  const double weight = all.signal / kept.signal;
  limits.slope_down *= std::min(weight, widening);
  limits.slope_up *= std::min(weight, widening);
  limits.mean *= std::min(std::sqrt(weight * all.count / kept.count), widening);
  limits.rms *= std::min(std::sqrt(weight), widening);
  return limits;
}

// The element may already be off the other way.
double resolution_of_element(double size, double allowed, DType type) {
  return (2 * allowed + unit_in_last_place(size, type)) / size;
}

// Where padding leaves few elements, the sharpest of them may show more than their drift does.
double resolution_outside_padding(const HostTensor& want, const ElementRule& rule) {
  double finest = INFINITY;
  if (rule.at_padding == nullptr) return finest;
  for_each_chunk<double>(want, [&](int64_t start, std::span<const double> wants) {
    const double* reach = chunk_or_zeros(rule.bounds->reach, start);
    for (size_t i = 0; i < wants.size(); ++i) {
      const double size = std::abs(wants[i]);
      if ((*rule.at_padding)[start + i] || !(reach[i] < finest * size)) continue;
      const double allowed = computed_allowance(reach[i], size, want.type());
      finest = std::fmin(finest, resolution_of_element(size, allowed, want.type()));
    }
  });
  return finest;
}

// That of the largest element, under a fixed rule.
std::optional<double> resolution_of_rule(const HostTensor& got, const HostTensor& want,
                                         const Accuracy& accuracy) {
  const double largest = largest_size(want);
  if (largest == 0) return std::nullopt;
  const double allowed = Allowance(accuracy, want, got.storage()).at(largest);
  return resolution_of_element(largest, allowed, want.type());
}

}  // namespace

WholeTensor compare_whole(const HostTensor& got, const HostTensor& want, const ElementRule& rule) {
  if (!is_float(want.type()) || !rule.accuracy.is_computed) return {};
  if (rule.bounds == nullptr) return {.resolution = resolution_of_rule(got, want, rule.accuracy)};
  if (!rule.bounds->drift) return {};
  const ErrorSums sums = error_sums(got, want, rule);
  if (!std::isnormal(sums.signal) || !std::isfinite(sums.squares)) return {};
  const double size = std::sqrt(sums.signal / sums.count);
  const double printing = rule.accuracy.is_stored ? decimal_step(want) / size : 0;
  const DriftLimits limits = limits_outside_padding(want, rule);
  const double slope = sums.products / sums.signal;
  const double of_slope = std::max(limits.slope_up - slope, limits.slope_down + slope);
  WholeTensor whole{.resolution =
                        kMarginOnResolution *
                        (std::min(of_slope, resolution_outside_padding(want, rule)) + printing)};
  for (Drift drift :
       {Drift{Drift::Kind::Slope, slope, slope > 0 ? limits.slope_up : limits.slope_down},
        Drift{Drift::Kind::Mean, sums.errors / sums.count / size, limits.mean},
        Drift{Drift::Kind::Rms, std::sqrt(sums.squares / sums.signal), limits.rms}}) {
    drift.allowed += printing;
    if (!whole.drift && drift.ratio() > 1) whole.drift = drift;
  }
  return whole;
}

}  // namespace parity
