#include "commands/run/screen.h"

#include "judge/elements/unpadded.h"
#include "judge/numbers.h"

namespace parity {

Screen::Distances Screen::distances(const Variation& set, const HostValues& outputs) {
  return distances_from_wanted(set, candidate_.comparable(outputs));
}

Screen::Distances Screen::distances_from_wanted(const Variation& set, const HostValues& got) {
  const HostValues& wanted = *candidate_.wanted(set);
  const Names names = candidate_.wanted_names();
  Distances all;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const Unpadded shown(got.at(i), wanted[i], set.data.padding.get(), names[i]);
    const Closeness own = shown.closeness();
    double size = 0;
    shown.want.for_each_tensor([&](const HostTensor& x) {
      size = std::max(size, is_float(x.type()) ? typical_size(x) : 0);
    });
    all.push_back(own.relative_error());
    all.push_back(own.is_exact() ? 0 : own.largest_error / size);
  }
  return all;
}

void Screen::calibrate(const Variation& set, const HostValues& outputs) {
  const Distances own = distances(set, outputs);
  for (const bool is_wild : {true, false}) {
    Distances& limits = is_wild ? wild_limits_ : tame_limits_;
    limits.resize(own.size());
    for (size_t i = 0; i < own.size() && (is_wild || !set.recipe.is_wild()); ++i) {
      if (std::isfinite(own[i])) limits[i] = std::max(limits[i], own[i]);
    }
  }
}

double Screen::doubt_about(const Variation& set, const Distances& own) const {
  const Distances& limits = set.recipe.is_wild() ? wild_limits_ : tame_limits_;
  const double least = set.recipe.is_wild() && is_model_large
                           ? kLeastWildErrorInDoubt
                           : std::clamp(kShareOfResolutionInDoubt * resolution_, kLeastErrorInDoubt,
                                        kErrorAlwaysInDoubt);
  double most = 0;
  for (size_t i = 0; i < own.size(); ++i) {
    // Each second one is a largest error, which rounding makes many times the RMS.
    constexpr double kPeakOverRms = 16;
    const double limit = std::max(kGrowthThatRaisesDoubt * (i < limits.size() ? limits[i] : 0),
                                  least * (i % 2 == 0 ? 1 : kPeakOverRms));
    most = std::isnan(own[i]) ? INFINITY : std::max(most, own[i] / limit);
  }
  return most;
}

bool Screen::doubts(const Variation& set, Distances own) {
  if (doubt_about(set, own) <= 1) return false;
  const std::optional<HostValues> exact = is_model_large ? candidate_.exact(set) : std::nullopt;
  if (!exact) return true;
  const Distances of_reference = distances_from_wanted(set, *exact);
  for (size_t i = 0; i < own.size(); ++i) {
    const double explained = kGrowthOverReference * of_reference[i];
    if (explained < kCoarsestResolution && own[i] <= explained) own[i] = 0;
  }
  return doubt_about(set, own) > 1;
}

}  // namespace parity
