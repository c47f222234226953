#include "judge/bounds/spread.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include <mutex>
#include "cpu/threads.h"
#include "judge/elements/chunks.h"
#include "judge/elements/compare.h"
#include "judge/numbers.h"

namespace parity::bounds {
namespace {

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

Spread::Spread(HostTensor silent)
    : silent_(std::move(silent)), is_discrete_(!is_float(silent_.type())) {
  if (!is_finite(silent_)) start_elements();
}

void Spread::add(const HostTensor* sample, Purpose purpose, bool has_shrunk_factors) {
  if (sample == nullptr || sample->shape() != silent_.shape() || sample->type() != silent_.type()) {
    has_unstable_shape_ |= purpose != Purpose::Probe;
    return;
  }
  if (purpose == Purpose::Measure) runs_.push_back({.has_shrunk_factors = has_shrunk_factors});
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
  std::mutex mutex;
  const auto add_range = [&](int64_t begin, int64_t end) {
    std::array<double, kChunkSize> buffer;
    RunSums own;
    for (int64_t start = begin; start < end; start += kChunkSize) {
      const std::span<double> values(buffer.data(), std::min(kChunkSize, end - start));
      load_numbers(sample, start, values);
      for (int64_t i = 0; i < std::ssize(values); ++i)
        own.add(add_number(start + i, values[i], purpose), centres_[start + i]);
    }
    const std::scoped_lock lock(mutex);
    if (purpose == Purpose::Measure) runs_.back().add(own);
  };
  // The choices are one map, which threads cannot share.
  is_float(sample.type()) ? cpu::run_ranges(sample.size(), 1, add_range)
                          : add_range(0, sample.size());
}

double Spread::add_number(int64_t position, double value, Purpose purpose) {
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
  if (!is_discrete_ || moved == 0) return moved;
  std::vector<double>& choices =
      choices_.try_emplace(position, 1, centres_[position]).first->second;
  if (std::ranges::count(choices, value) == 0) choices.push_back(value);
  return moved;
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
    deviations[i] = std::sqrt(squares / static_cast<double>(runs_.size())) / kMeasuringAmplitude;
  }
  return deviations;
}

// A softmax of logits that are lost to rounding has one new winner in each run, and any element may
// be the next.
void Spread::allow_for_upheaval(TensorBounds& bounds) const {
  double furthest = 0;
  for (size_t i = 0; i < elements_.size(); ++i) {
    const double moved = elements_[i].furthest();
    if (std::isfinite(moved) && moved > kLeastUpheaval * std::abs(centres_[i]))
      furthest = std::max(furthest, moved);
  }
  const double typical = furthest > 0 ? typical_size(silent_) : 0;
  const auto lost = std::ranges::count_if(bounds.reach, [&](double x) { return x >= typical; });
  if (typical == 0 || furthest <= kLeastUpheaval * typical ||
      static_cast<double>(lost) <= kMostFlippingShare * static_cast<double>(elements_.size()))
    return;
  for (double& reach : bounds.reach) reach = std::max(reach, kMarginOnJumps * furthest);
  bounds.is_near_threshold.assign(elements_.size(), false);
}

TensorBounds Spread::bounds(const Ancestry& ancestry) const {
  TensorBounds bounds{
      .shape = silent_.shape(), .choices = choices_, .has_unstable_shape = has_unstable_shape_};
  bounds.reach = pooled_deviations();
  if (!is_discrete_) bounds.drift = drift_limits(silent_, bounds.reach, runs_, ancestry);
  const double margin = ancestry.follows_flip ? kMarginOnJumps : 1;
  bool has_chain = false;
  for (size_t i = 0; i < elements_.size(); ++i) {
    const Element& element = elements_[i];
    bounds.is_near_threshold.push_back(element.is_one_sided() && std::isfinite(element.high));
    const bool is_in_chain = ancestry.follows_flip && !element.has_one_jump();
    has_chain |= is_in_chain;
    const double spread =
        kBoundInDeviations * bounds.reach[i] * (is_in_chain ? kWideningAfterJumps : 1);
    bounds.reach[i] = std::max({spread, margin * element.furthest(), element.probed});
    if (!std::isfinite(centres_[i]) && !std::isinf(bounds.reach[i])) bounds.reach[i] = NAN;
  }
  // Levels that follow from other levels, and integers that are finer than the float they come
  // from, may take values that no run saw.
  const auto is_loose = [](const auto& entry) { return entry.second.size() > kMostChoices; };
  if (!is_discrete_) allow_for_upheaval(bounds);
  if (!is_discrete_ || silent_.type() == DType::String) return bounds;
  const bool are_levels =
      has_chain && silent_.type() != DType::Bool && silent_.type() != DType::Int64;
  if (!are_levels && std::ranges::none_of(choices_, is_loose)) bounds.reach.clear();
  for (double& reach : bounds.reach) reach = std::max(reach, are_levels ? 1.0 : 0.0);
  return bounds;
}

}  // namespace parity::bounds
