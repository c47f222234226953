#include "judge/known_rounding.h"

#include <algorithm>

#include "judge/bounds/drift_limits.h"
#include "judge/elements/closeness.h"
#include "judge/numbers.h"

namespace parity {

Feeds with_rounded_factors(Feeds feeds, const std::map<std::string, CoarseFactor>& factors) {
  for (auto& [name, value] : feeds) {
    const auto factor = factors.find(name);
    if (factor == factors.end() || !value.is_tensor() || value.tensor().shape().empty()) continue;
    const HostTensor& x = value.tensor();
    std::vector<double> values = x.values<double>();
    const auto [type, block] = factor->second;
    for (int64_t start = 0, end = 0; start < x.size(); start = end) {
      const int64_t row = x.shape().back();
      end = block > 0 ? start + std::min(block, row - start % row) : x.size();
      const std::span own(values.begin() + start, values.begin() + end);
      const auto [low, high] = std::ranges::minmax(own);
      const double step = std::max(-low, high) / static_cast<double>(integer_max(type));
      for (double& element : own) element = step > 0 ? std::round(element / step) * step : 0;
    }
    value = HostTensor::of(x.type(), x.shape(), values).stored_as(x.type());
  }
  return feeds;
}

std::optional<WholeTensor> compare_if_alike(const HostTensor& got, const HostTensor& centre,
                                            const DriftLimits& limits) {
  double signal = 0;
  double products = 0;
  double squares = 0;
  for_each_pair(got, centre, [&](int64_t /*position*/, double value, double wanted) {
    if (std::isinf(wanted) && value == wanted) return;
    signal += wanted * wanted;
    products += (value - wanted) * wanted;
    squares += (value - wanted) * (value - wanted);
  });
  const double slope = products / signal;
  const double scatter = std::sqrt(std::max(0.0, squares / signal - slope * slope));
  const bool is_alike = std::isfinite(slope) && scatter < kMostScatterOfAlike * limits.scatter;
  if (!is_alike || got.size() < kFewestTellingElements) return std::nullopt;
  const Drift drift{Drift::Kind::Slope, slope,
                    kLeaningOfKnownRounding + bounds::leaning_of_step(got.type()) + scatter};
  return WholeTensor{drift.ratio() > 1 ? std::optional(drift) : std::nullopt,
                     kMarginOnResolution * (drift.allowed + std::abs(slope))};
}

std::optional<Drift> excess_over_rounding(const HostTensor& got, const HostTensor& rounded,
                                          const HostTensor& truth, const DriftLimits& limits) {
  const std::vector<double> right = truth.values<double>();
  double signal = 0;
  double rounding = 0;
  double shared = 0;
  double excess = 0;
  for_each_pair(got, rounded, [&](int64_t position, double value, double known) {
    if (std::isinf(known) && value == known) return;
    const double own = known - right[position];
    signal += known * known;
    rounding += own * own;
    shared += own * (value - right[position]);
    excess += (value - known) * (value - known);
  });
  if (!(std::abs(shared / rounding - 1) < kLikenessOfRounding)) return std::nullopt;
  const double noise = std::max(limits.scatter, std::sqrt(rounding / signal));
  const Drift drift{Drift::Kind::Rms, std::sqrt(excess / signal),
                    std::max(kMostExcessOverRounding * noise,
                             kLeaningOfKnownRounding + bounds::leaning_of_step(got.type()))};
  return drift.ratio() > 1 ? std::optional(drift) : std::nullopt;
}

}  // namespace parity
