#include "judge/elements/bounds.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/float_format.h"
#include "core/vectors.h"
#include "judge/elements/chunks.h"
#include "judge/elements/tolerance.h"
#include "judge/numbers.h"

namespace parity {
namespace {

// Empty unless the finite values have at most this many decimals. Otherwise the chance that
// computed values would.
std::optional<double> chance_of_decimals(const HostTensor& values, int decimals) {
  const double scale = std::pow(10.0, decimals);
  double chance = 1;
  for (int64_t i = 0; i < values.size(); ++i) {
    const auto value = values.at(i).as<double>();
    const double written = std::round(value * scale) / scale;
    // A value that the decimals give exactly, such as 0.125, is no sign of a printout.
    if (!std::isfinite(value) || written == value) continue;
    const double last_place = unit_in_last_place(value, values.type());
    if (std::abs(written - value) > last_place / 2) return std::nullopt;
    chance *= std::min(1.0, last_place * scale);
  }
  return chance;
}

// The signal that an element's bound is held against. Some elements of any result lie near zero, so
// it is the typical size of those with about the same bound, or else of the whole tensor. The first
// finds a small part that is lost beside a large part that is not.
class Signal {
 public:
  Signal(const TensorBounds& bounds, const HostTensor& values, double typical)
      : bounds_(bounds), values_(values), typical_(typical) {}

  double at(size_t position) {
    const double reach = bounds_.reach[position];
    if (!(reach > kLeastNotableShare * typical_) || std::isinf(reach) ||
        bounds_.is_near_threshold[position] != 0)
      return typical_;
    if (groups_.empty()) form_groups();
    const Group& group = groups_[group_of(reach)];
    return group.count < kFewestPeers
               ? typical_
               : std::min(typical_, reach * std::sqrt(group.squares / group.count));
  }

 private:
  struct Group {
    double squares = 0;  // In units of the bound.
    double count = 0;
  };

  // Each spans a factor of four.
  static size_t group_of(double reach) { return std::bit_cast<uint64_t>(reach) >> 53; }

  void form_groups() {
    groups_.resize(group_of(INFINITY) + 1);
    for_each_chunk<double>(values_, [&](int64_t start, std::span<const double> values) {
      for (size_t i = 0; i < values.size(); ++i) {
        const double reach = bounds_.reach[start + i];
        if (!(reach > 0) || !std::isfinite(values[i])) continue;
        Group& group = groups_[group_of(reach)];
        const double share = values[i] / reach;
        group.squares += share * share;
        ++group.count;
      }
    });
  }

  const TensorBounds& bounds_;
  const HostTensor& values_;
  double typical_;
  std::vector<Group> groups_;
};

double finite_size(double value) { return is_number(value) ? std::abs(value) : 0; }

bool swamps(double reach, double size, double unseen) { return (reach > unseen) & (reach >= size); }

struct ChunkWidths {
  double weight;  // The squares of the values, in units of the typical one.
  double width;
  double swamped;  // How many elements are no larger than their bounds.
};

ChunkWidths widths_of(std::span<const double> values, const double* reach, double typical,
                      double unseen) {
  return in_vectors([=] {
    double weight = 0;
    double width = 0;
    double swamped = 0;
#pragma omp simd reduction(+ : weight, width, swamped)
    for (size_t i = 0; i < values.size(); ++i) {
      const double own = finite_size(values[i]);
      weight += (own / typical) * (own / typical);
      width += finite_size(reach[i]) / (own > typical ? own : typical);
      swamped += swamps(reach[i], own, unseen) ? 1.0 : 0.0;
    }
    return typical > 0 ? ChunkWidths{weight, width, swamped} : ChunkWidths{0, 0, swamped};
  });
}

}  // namespace

double decimal_step(const HostTensor& values) {
  for (int decimals = 1; decimals <= kMostDecimals; ++decimals) {
    const std::optional<double> chance = chance_of_decimals(values, decimals);
    if (!chance) continue;
    const bool is_printout = decimals >= kFewestDecimals && *chance < kLargestCoincidence;
    return is_printout ? std::pow(10.0, -decimals) : 0;
  }
  return 0;
}

bool TensorBounds::can_flip(int64_t position, double from, double to) const {
  const auto found = choices.find(position);
  return found != choices.end() && std::ranges::count(found->second, from) > 0 &&
         std::ranges::count(found->second, to) > 0;
}

BlindSpots blind_spots(const TensorBounds& bounds, const HostTensor& want) {
  const auto size = static_cast<double>(want.size());
  if (want.type() == DType::String) {
    const int64_t count = std::ranges::count(bounds.reach, INFINITY);
    return {count, static_cast<double>(count) > kMostFlippingShare * size};
  }
  if (bounds.reach.empty()) {
    const int64_t count = std::ranges::count_if(bounds.choices, [&](const auto& entry) {
      return want.type() == DType::Bool || entry.second.size() > kMostChoices;
    });
    return {count, static_cast<double>(count) > kMostFlippingShare * size};
  }
  const double typical = typical_size(want);
  const double unseen = is_float(want.type()) ? std::max(kFlushedTerms * bounds.least_normal,
                                                         unit_in_last_place(0, want.type()))
                                              : 0;
  Signal signal(bounds, want, typical);
  int64_t count = 0;
  int64_t ties = 0;
  double blind_weight = 0;
  double weight = 0;
  double width = 0;
  for_each_chunk<double>(want, [&](int64_t start, std::span<const double> values) {
    const double* reach = &bounds.reach[start];
    const ChunkWidths chunk = widths_of(values, reach, typical, unseen);
    weight += chunk.weight;
    width += chunk.width / size;
    for (size_t i = 0; chunk.swamped > 0 && i < values.size(); ++i) {
      const double own = finite_size(values[i]);
      if (!swamps(reach[i], own, unseen) || reach[i] < signal.at(start + i)) continue;
      const bool is_tie = bounds.is_near_threshold[start + i] != 0;
      ++(is_tie ? ties : count);
      if (!is_tie && typical > 0) blind_weight += (own / typical) * (own / typical);
    }
  });
  return {count + ties,
          static_cast<double>(count) > kMostBlindShare * size ||
              static_cast<double>(count + ties) > kMostFlippingShare * size ||
              blind_weight > kMostBlindWeight * weight,
          width, static_cast<double>(count) > kMostFlippingShare * size};
}

}  // namespace parity
