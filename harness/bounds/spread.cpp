#include "bounds/spread.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "compare/chunks.h"
#include "compare/compare.h"
#include "cpu/threads.h"

namespace parity::bounds {
namespace {

// The bound, in standard deviations of rounding.
constexpr double kBoundInDeviations = 8;
// The same for the distance between two real runs, which both round.
constexpr double kBoundInCheckedDistances = 6;
// Pooling can raise an element's own estimate only this far, so that noisy neighbours cannot
// excuse a quiet element.
constexpr double kMostRaise = 3;
// Ordinary rounding comes on top of a jump. This is still short of a second one.
constexpr double kMarginOnJumps = 1.5;
constexpr int64_t kManySurprises = 4;
constexpr double kUpheaval = 4;  // Times the typical element.

bool is_same_kind(double a, double b) {
  if (std::isfinite(a)) return std::isfinite(b);
  return a == b || (std::isnan(a) && std::isnan(b));
}

// 0 between two values that are not finite in the same way, and infinite in any other such pair.
double distance(double value, double centre) {
  if (std::isfinite(value) && std::isfinite(centre)) return value - centre;
  return is_same_kind(value, centre) ? 0 : INFINITY;
}

size_t binade_of(double value) { return std::bit_cast<uint64_t>(std::abs(value)) >> 52; }

// The runs leave a 16-bit result unrounded, and it must still overflow where its type does.
void load_numbers(const HostTensor& x, int64_t start, std::span<double> values) {
  load_chunk(x, start, values);
  if (!is_narrow_float(x.type())) return;
  const double largest = float_format(x.type()).max;
  for (double& value : values) {
    if (std::abs(value) > largest) value = round_to_float(value, x.type());
  }
}

std::vector<double> numbers_in(const HostTensor& x) {
  std::vector<double> values(x.size());
  load_numbers(x, 0, values);
  return values;
}

}  // namespace

// Measuring with loud noise keeps it well above the run's own rounding.
double amplitude_of(Purpose purpose) {
  if (purpose == Purpose::Measure) return 4;
  return purpose == Purpose::Probe ? 16 : 1;
}

Spread::Spread(HostTensor silent)
    : silent_(std::move(silent)), is_discrete_(!is_float(silent_.type())) {
  if (!is_finite(silent_)) start_elements();
}

void Spread::add(const HostTensor* sample, Purpose purpose) {
  if (sample == nullptr || sample->shape() != silent_.shape() || sample->type() != silent_.type()) {
    has_unstable_shape_ |= purpose != Purpose::Probe;
    return;
  }
  measurements_ += purpose == Purpose::Measure ? 1 : 0;
  if (silent_.size() == 0) return;
  if (silent_.type() == DType::String) return add_strings(*sample, purpose);
  // Outputs that never move are common, and need no memory.
  const bool is_still =
      elements_.empty() &&
      std::memcmp(sample->bytes().data(), silent_.bytes().data(), silent_.bytes().size()) == 0;
  if (!is_still) add_numbers(*sample, purpose);
}

void Spread::add_strings(const HostTensor& sample, Purpose purpose) {
  if (purpose == Purpose::Probe || sample.strings() == silent_.strings()) return;
  centres_.resize(silent_.size());
  elements_.resize(silent_.size());
  for (size_t i = 0; i < elements_.size(); ++i) {
    if (sample.strings()[i] != silent_.strings()[i]) elements_[i].high = INFINITY;
  }
}

void Spread::start_elements() {
  if (!elements_.empty()) return;
  centres_ = numbers_in(silent_);
  elements_.resize(centres_.size());
}

void Spread::add_numbers(const HostTensor& sample, Purpose purpose) {
  start_elements();
  if (purpose == Purpose::Check) return checks_.push_back(numbers_in(sample));
  const auto add_range = [&](int64_t begin, int64_t end) {
    std::array<double, kChunkSize> buffer;
    for (int64_t start = begin; start < end; start += kChunkSize) {
      const std::span<double> values(buffer.data(), std::min(kChunkSize, end - start));
      load_numbers(sample, start, values);
      for (int64_t i = 0; i < std::ssize(values); ++i) add_number(start + i, values[i], purpose);
    }
  };
  // The choices are one map, which threads cannot share.
  is_float(sample.type()) ? cpu::run_ranges(sample.size(), 1, add_range)
                          : add_range(0, sample.size());
}

void Spread::add_number(int64_t position, double value, Purpose purpose) {
  const double moved = distance(value, centres_[position]);
  Element& element = elements_[position];
  if (purpose == Purpose::Measure) {
    element.squares += moved * moved;
    element.sum += moved;
    element.low = std::min(element.low, moved);
    element.high = std::max(element.high, moved);
  } else if (element.is_one_sided() && std::isfinite(moved)) {
    element.probed = std::max(element.probed, std::abs(moved));
  }
  if (!is_discrete_ || moved == 0) return;
  std::vector<double>& choices =
      choices_.try_emplace(position, 1, centres_[position]).first->second;
  if (std::ranges::count(choices, value) == 0) choices.push_back(value);
}

bool Spread::needs_probe() const {
  return elements_.empty() || std::ranges::any_of(elements_, &Element::is_one_sided);
}

// A dozen runs give a rough estimate, so elements of about one size share theirs.
std::vector<double> Spread::pooled_deviations() const {
  struct Pool {
    double squares = 0;
    double count = 0;
  };
  std::vector<Pool> pools(binade_of(INFINITY) + 1);
  for (size_t i = 0; i < elements_.size(); ++i) {
    if (elements_[i].squares == 0 || !std::isfinite(elements_[i].squares)) continue;
    Pool& pool = pools[binade_of(centres_[i])];
    pool.squares += elements_[i].squares;
    ++pool.count;
  }
  std::vector<double> deviations(elements_.size());
  for (size_t i = 0; i < elements_.size(); ++i) {
    const double own = elements_[i].squares;
    if (own == 0 || !std::isfinite(own)) continue;
    const Pool& pool = pools[binade_of(centres_[i])];
    const double squares =
        std::clamp(pool.squares / pool.count, own, kMostRaise * kMostRaise * own);
    deviations[i] = std::sqrt(squares / measurements_);
  }
  return deviations;
}

// From measured deviations to bounds. Where flips set off more flips, as in a quantised network,
// quiet noise moves the output nearly as far as loud noise does.
double Spread::gain(const std::vector<double>& deviations) const {
  double squares = 0;
  double count = 0;
  for (const std::vector<double>& values : checks_) {
    for (size_t i = 0; i < values.size(); ++i) {
      if (deviations[i] == 0) continue;
      const double share = distance(values[i], centres_[i]) / deviations[i];
      squares += std::min(share * share, kMostRaise * kMostRaise);
      ++count;
    }
  }
  const double checked = count > 0 ? std::min(1.0, std::sqrt(squares / count)) : 0;
  return std::max(kBoundInDeviations / amplitude_of(Purpose::Measure),
                  kBoundInCheckedDistances * checked);
}

// Makes the bounds hold each move of a checking run that they did not foresee. Where there are
// many, or one is huge, any element may be next, and this returns the largest. Otherwise it returns
// 0.
double Spread::take_in_surprises(TensorBounds& bounds) const {
  double largest = 0;
  int64_t count = 0;
  for (const std::vector<double>& values : checks_) {
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      const double moved = std::abs(distance(values[i], centres_[i]));
      if (moved == 0) continue;
      if (is_discrete_
              ? bounds.can_flip(i, centres_[i], values[i])
              : moved <= 2 * (bounds.reach[i] + unit_in_last_place(centres_[i], silent_.type()))) {
        continue;
      }
      ++count;
      largest = std::max(largest, moved);
      bounds.reach[i] = std::max(bounds.reach[i], moved);
      if (is_discrete_)
        bounds.choices.try_emplace(i, 1, centres_[i]).first->second.push_back(values[i]);
    }
  }
  // A softmax of logits that are lost to rounding has one new winner in each run.
  const bool is_upheaval = !is_discrete_ && std::isfinite(largest) && count > 0 &&
                           largest > kUpheaval * typical_size(silent_);
  return count >= kManySurprises || is_upheaval ? largest : 0;
}

TensorBounds Spread::bounds(bool follows_flip) const {
  TensorBounds bounds{
      .shape = silent_.shape(), .choices = choices_, .has_unstable_shape = has_unstable_shape_};
  bounds.reach = pooled_deviations();
  const double checked_gain = gain(bounds.reach);
  const double margin = follows_flip ? kMarginOnJumps : 1;
  for (size_t i = 0; i < elements_.size(); ++i) {
    const Element& element = elements_[i];
    bounds.is_near_threshold.push_back(element.is_one_sided() && std::isfinite(element.high));
    // Quiet noise sets off a chain of flips less often than loud noise, but the chain goes as far.
    // The checking runs may both have been spared.
    const bool is_in_chain = follows_flip && !element.has_one_jump();
    const double factor = is_in_chain ? kBoundInCheckedDistances : checked_gain;
    bounds.reach[i] =
        std::max({factor * bounds.reach[i], margin * element.furthest(), element.probed});
  }
  const double unforeseen = take_in_surprises(bounds);
  const bool keeps_to_choices = is_discrete_ && silent_.type() != DType::String && unforeseen == 0;
  if (keeps_to_choices) bounds.reach.clear();
  if (unforeseen > 0) bounds.is_near_threshold.assign(elements_.size(), false);
  for (size_t i = 0; i < bounds.reach.size(); ++i) {
    const bool is_known = std::isfinite(centres_[i]) || std::isinf(bounds.reach[i]);
    bounds.reach[i] = is_known ? std::max(bounds.reach[i], 2 * unforeseen) : NAN;
  }
  return bounds;
}

}  // namespace parity::bounds
