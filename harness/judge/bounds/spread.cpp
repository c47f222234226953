#include "judge/bounds/spread.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <mutex>

#include "core/pages.h"
#include "core/vectors.h"
#include "cpu/threads.h"
#include "judge/elements/chunks.h"
#include "judge/elements/closeness.h"
#include "judge/elements/compare.h"
#include "judge/numbers.h"

namespace parity::bounds {
namespace {

// 0 between two values that are not finite in the same way, and infinite in any other such pair.
double distance(double value, double centre) {
  const double otherwise = are_same_number(value, centre) ? 0 : INFINITY;
  return (is_number(value) & is_number(centre)) ? value - centre : otherwise;
}

double larger(double a, double b) { return b > a ? b : a; }

double furthest(double low, double high) { return larger(-low, high); }

// Past a jump, later roundings may still move an element a little either way.
bool is_one_sided(double low, double high) {
  return kOneSidedness * (-low < high ? -low : high) <= furthest(low, high);
}

// Unless it has its elements already.
template <class T>
void make_zeros(std::vector<T>& all, size_t count) {
  if (!all.empty()) return;
  all.reserve(count);
  prepare_pages(all.data(), count * sizeof(T));
  all.resize(count);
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

template <class Visit>
void for_each_centre_chunk(const HostTensor& x, const Visit& visit) {
  std::array<double, kChunkSize> buffer{};
  for (int64_t start = 0; start < x.size(); start += kChunkSize) {
    const std::span<double> values(buffer.data(), std::min(kChunkSize, x.size() - start));
    if (x.type() != DType::String) load_numbers(x, start, values);
    visit(start, std::span<const double>(values));
  }
}

}  // namespace

Spread::Spread(HostTensor silent)
    : silent_(std::move(silent)), is_discrete_(!is_float(silent_.type())) {
  if (silent_.storage() != DType::Float32) moves_ = Moves<double>();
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
  const bool is_still = !has_moved() && std::memcmp(sample->bytes().data(), silent_.bytes().data(),
                                                    silent_.bytes().size()) == 0;
  if (!is_still) add_numbers(*sample, purpose);
}

void Spread::add_strings(const HostTensor& sample, Purpose purpose) {
  if (purpose == Purpose::Probe || sample.strings() == silent_.strings()) return;
  start_elements();
  std::vector<double>& highs = std::get<Moves<double>>(moves_).highs;
  for (size_t i = 0; i < highs.size(); ++i) {
    if (sample.strings()[i] != silent_.strings()[i]) highs[i] = INFINITY;
  }
}

void Spread::start_elements() {
  make_zeros(squares_, silent_.size());
  std::visit(
      [&](auto& moves) {
        for (auto* each : {&moves.sums, &moves.lows, &moves.highs})
          make_zeros(*each, silent_.size());
      },
      moves_);
}

void Spread::add_numbers(const HostTensor& sample, Purpose purpose) {
  start_elements();
  if (purpose == Purpose::Probe)
    std::visit([&](auto& moves) { make_zeros(moves.probed, silent_.size()); }, moves_);
  std::mutex mutex;
  const auto add_range = [&](int64_t begin, int64_t end) {
    std::array<double, kChunkSize> buffer;
    std::array<double, kChunkSize> centres;
    RunSums own;
    for (int64_t start = begin; start < end; start += kChunkSize) {
      const std::span<double> values(buffer.data(), std::min(kChunkSize, end - start));
      load_numbers(sample, start, values);
      load_numbers(silent_, start, std::span(centres).first(values.size()));
      if (purpose == Purpose::Measure) {
        own.add(std::visit(
            [&](auto& moves) { return measure(moves, start, values, centres.data()); }, moves_));
      } else {
        std::visit([&](auto& moves) { probe(moves, start, values, centres.data()); }, moves_);
      }
      if (is_discrete_) add_choices(start, values, centres.data());
    }
    const std::scoped_lock lock(mutex);
    if (purpose == Purpose::Measure) runs_.back().add(own);
  };
  // The choices are one map, which threads cannot share.
  is_discrete_ ? add_range(0, sample.size()) : cpu::run_ranges(sample.size(), 1, add_range);
}

template <class T>
RunSums Spread::measure(Moves<T>& moves, int64_t start, std::span<const double> values,
                        const double* centres) {
  return in_vectors([=, squares = &squares_[start], sums = &moves.sums[start],
                     lows = &moves.lows[start], highs = &moves.highs[start]] {
    double all_moves = 0;
    double all_squares = 0;
    double products = 0;
#pragma omp simd reduction(+ : all_moves, all_squares, products)
    for (size_t i = 0; i < values.size(); ++i) {
      const double centre = centres[i];
      const double moved = distance(values[i], centre);
      squares[i] += moved * moved;
      const auto own = static_cast<T>(moved);
      sums[i] += own;
      lows[i] = own < lows[i] ? own : lows[i];
      highs[i] = own > highs[i] ? own : highs[i];
      const double finite_move = is_number(moved) ? moved : 0;
      all_moves += finite_move;
      all_squares += finite_move * finite_move;
      products += finite_move * (is_number(centre) ? centre : 0);
    }
    return RunSums{.moves = all_moves, .squares = all_squares, .products = products};
  });
}

template <class T>
void Spread::probe(Moves<T>& moves, int64_t start, std::span<const double> values,
                   const double* centres) {
  in_vectors(
      [=, lows = &moves.lows[start], highs = &moves.highs[start], probed = &moves.probed[start]] {
#pragma omp simd
        for (size_t i = 0; i < values.size(); ++i) {
          const double moved = std::abs(distance(values[i], centres[i]));
          const bool counts = is_one_sided(lows[i], highs[i]) & is_number(moved);
          probed[i] = static_cast<T>(larger(probed[i], counts ? moved : 0));
        }
      });
}

void Spread::add_choices(int64_t start, std::span<const double> values, const double* centres) {
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] == centres[i]) continue;
    std::vector<double>& choices = choices_.try_emplace(start + i, 1, centres[i]).first->second;
    if (std::ranges::count(choices, values[i]) == 0) choices.push_back(values[i]);
  }
}

bool Spread::needs_probe() const {
  const auto has_one_sided = [](const auto& moves) {
    return !std::ranges::equal(moves.lows, moves.highs, std::not_fn(is_one_sided));
  };
  return !has_moved() || std::visit(has_one_sided, moves_);
}

// A dozen runs give a rough estimate, so elements of about one size share theirs.
std::vector<double> Spread::pooled_deviations() const {
  if (!has_moved()) return {};
  struct Pool {
    double squares = 0;
    double count = 0;
  };
  std::vector<Pool> pools(binade_of(INFINITY) + 1);
  for_each_centre_chunk(silent_, [&](int64_t start, std::span<const double> centres) {
    for (size_t i = 0; i < centres.size(); ++i) {
      const double own = squares_[start + i];
      const bool counts = (own != 0) & is_number(own);
      Pool& pool = pools[binade_of(centres[i])];
      pool.squares += counts ? own : 0;
      pool.count += counts ? 1 : 0;
    }
  });
  std::vector<double> deviations;
  make_zeros(deviations, squares_.size());
  const double per_run = 1 / (static_cast<double>(runs_.size()) * std::pow(kMeasuringAmplitude, 2));
  for_each_centre_chunk(silent_, [&](int64_t start, std::span<const double> centres) {
    in_vectors([=, pools = pools.data(), squares = &squares_[start], out = &deviations[start]] {
#pragma omp simd
      for (size_t i = 0; i < centres.size(); ++i) {
        const double own = squares[i];
        const size_t binade = binade_of(centres[i]);
        const double raised = larger(own, pools[binade].squares / pools[binade].count);
        const double most = kMostRaise * kMostRaise * own;
        const double deviation = std::sqrt((raised < most ? raised : most) * per_run);
        out[i] = ((own != 0) & is_number(own)) ? deviation : 0;
      }
    });
  });
  return deviations;
}

// Turns each deviation into a bound. Returns whether some element follows a chain of flips.
template <class T>
bool Spread::widen(const Moves<T>& moves, TensorBounds& bounds, bool follows_flip) const {
  if (!has_moved()) return false;
  // A jump is allowed at its exact size, which float32 may have rounded down.
  constexpr double kRoundingUp = std::is_same_v<T, float> ? 1 + 0x1p-23 : 1;
  bounds.is_near_threshold.resize(squares_.size());
  double chains = 0;
  for_each_centre_chunk(silent_, [&](int64_t start, std::span<const double> centres) {
    chains += in_vectors([=, squares = &squares_[start], sums = &moves.sums[start],
                          lows = &moves.lows[start], highs = &moves.highs[start],
                          probed = chunk_or_zeros(moves.probed, start),
                          reach = &bounds.reach[start], is_near = &bounds.is_near_threshold[start],
                          margin = follows_flip ? kMarginOnJumps : 1.0,
                          widening = follows_flip ? kWideningAfterJumps : 1.0] {
      double smooth = 0;
#pragma omp simd reduction(+ : smooth)
      for (size_t i = 0; i < centres.size(); ++i) {
        const double moved = furthest(lows[i], highs[i]);
        // Each run left it where it was, or moved it by one and the same distance.
        const bool has_one_jump = is_one_sided(lows[i], highs[i]) &
                                  (squares[i] >= kLikenessOfJumps * std::abs(sums[i]) * moved);
        smooth += has_one_jump ? 0.0 : 1.0;
        const double spread = kBoundInDeviations * reach[i] * (has_one_jump ? 1.0 : widening);
        const double bound = larger(spread, kRoundingUp * larger(margin * moved, probed[i]));
        reach[i] = (is_number(centres[i]) | !is_number(bound)) ? bound : NAN;
      }
#pragma omp simd
      for (size_t i = 0; i < centres.size(); ++i)
        is_near[i] = (is_one_sided(lows[i], highs[i]) & is_number(highs[i])) ? 1 : 0;
      return smooth;
    });
  });
  return follows_flip && chains > 0;
}

// A softmax of logits that are lost to rounding has one new winner in each run, and any element may
// be the next.
template <class T>
void Spread::allow_for_upheaval(const Moves<T>& moves, TensorBounds& bounds) const {
  if (!has_moved()) return;
  double upheaval = 0;
  for_each_centre_chunk(silent_, [&](int64_t start, std::span<const double> centres) {
    upheaval = in_vectors([=, lows = &moves.lows[start], highs = &moves.highs[start]] {
      double largest = upheaval;
#pragma omp simd reduction(max : largest)
      for (size_t i = 0; i < centres.size(); ++i) {
        const double moved = furthest(lows[i], highs[i]);
        const bool counts = is_number(moved) & (moved > kLeastUpheaval * std::abs(centres[i]));
        largest = larger(largest, counts ? moved : 0);
      }
      return largest;
    });
  });
  const double typical = upheaval > 0 ? typical_size(silent_) : 0;
  if (typical == 0 || upheaval <= kLeastUpheaval * typical) return;
  const auto lost = std::ranges::count_if(bounds.reach, [&](double x) { return x >= typical; });
  if (static_cast<double>(lost) <= kMostFlippingShare * static_cast<double>(silent_.size())) return;
  for (double& reach : bounds.reach) reach = std::max(reach, kMarginOnJumps * upheaval);
  std::ranges::fill(bounds.is_near_threshold, 0);
}

TensorBounds Spread::bounds(const Ancestry& ancestry) const {
  TensorBounds bounds{
      .shape = silent_.shape(), .choices = choices_, .has_unstable_shape = has_unstable_shape_};
  bounds.reach = pooled_deviations();
  if (!is_discrete_) bounds.drift = drift_limits(silent_, bounds.reach, runs_, ancestry);
  const bool has_chain = std::visit(
      [&](const auto& moves) { return widen(moves, bounds, ancestry.follows_flip); }, moves_);
  // Levels that follow from other levels, and integers that are finer than the float they come
  // from, may take values that no run saw.
  const auto is_loose = [](const auto& entry) { return entry.second.size() > kMostChoices; };
  if (!is_discrete_)
    std::visit([&](const auto& moves) { allow_for_upheaval(moves, bounds); }, moves_);
  if (!is_discrete_ || silent_.type() == DType::String) return bounds;
  const bool are_levels =
      has_chain && silent_.type() != DType::Bool && silent_.type() != DType::Int64;
  if (!are_levels && std::ranges::none_of(choices_, is_loose)) bounds.reach.clear();
  for (double& reach : bounds.reach) reach = std::max(reach, are_levels ? 1.0 : 0.0);
  return bounds;
}

}  // namespace parity::bounds
