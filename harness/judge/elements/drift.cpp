#include "judge/elements/drift.h"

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

  ErrorSums(const HostTensor& got, const HostTensor& want, const ElementRule& rule) {
    const TensorBounds& bounds = *rule.bounds;
    for_each_pair(got, want, [&](int64_t position, double value, double wanted) {
      const double error = value - wanted;
      if (!std::isfinite(error) || !std::isfinite(bounds.reach_at(position)) ||
          (rule.ignored != nullptr && (*rule.ignored)[position]))
        return;
      ++count;
      signal += wanted * wanted;
      const bool may_jump = !bounds.reach.empty() && bounds.is_near_threshold[position];
      if (error == 0 || (may_jump && bounds.reach[position] > 0)) return;
      errors += error;
      squares += error * error;
      products += error * wanted;
    });
  }
};

// That of the largest element, under a fixed rule.
std::optional<double> resolution_of_rule(const HostTensor& got, const HostTensor& want,
                                         const Accuracy& accuracy) {
  double largest = 0;
  for_each_chunk<double>(want, [&](int64_t /*start*/, std::span<const double> chunk) {
    for (const double value : chunk) {
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    }
  });
  if (largest == 0) return std::nullopt;
  const double allowed = Allowance(accuracy, want, got.storage()).at(largest);
  // The element may already be off the other way.
  return (2 * allowed + unit_in_last_place(largest, want.type())) / largest;
}

}  // namespace

WholeTensor compare_whole(const HostTensor& got, const HostTensor& want, const ElementRule& rule) {
  if (!is_float(want.type()) || !rule.accuracy.is_computed) return {};
  if (rule.bounds == nullptr) return {.resolution = resolution_of_rule(got, want, rule.accuracy)};
  if (!rule.bounds->drift) return {};
  const ErrorSums sums(got, want, rule);
  if (!std::isnormal(sums.signal) || !std::isfinite(sums.squares)) return {};
  const double size = std::sqrt(sums.signal / sums.count);
  const double printing = rule.accuracy.is_stored ? decimal_step(want) / size : 0;
  const DriftLimits& limits = *rule.bounds->drift;
  const double slope = sums.products / sums.signal;
  WholeTensor whole{.resolution =
                        kMarginOnResolution *
                        (std::max(limits.slope_up - slope, limits.slope_down + slope) + printing)};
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
