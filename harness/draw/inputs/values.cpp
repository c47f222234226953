#include "draw/inputs/values.h"

#include <cmath>
#include <random>

#include <iomanip>
#include <numeric>
#include "core/float_format.h"
#include "draw/inputs/budgets.h"

namespace parity {
namespace {

// However large the model, and however small.
constexpr int kFewestAttempts = 4;
constexpr int kMostAttempts = 256;
constexpr size_t kMostSets = 12;

// For floats, and for integers.
struct Rung {
  Range floats;
  Range integers;
};

// The model gets the first of these that it takes.
const std::vector<Rung> kWideRungs{
    {{-8, 8}, {-9, 9}}, {{0.125, 8}, {1, 9}}, {{-2, 2}, {0, 3}}, {{0.125, 1}, {1, 2}}};
// A small model gets these too: an epsilon shows on small floats, and a narrow type on large
// integers.
const std::vector<Rung> kUsualRungs{{{-0.01, 0.01}, {0, 999}}, {{-256, 256}, {-99, 99}}};
// These only if they reach something new.
const std::vector<Rung> kFurtherRungs{
    {{-64, 64}, {1, 99}}, {{-2048, 2048}, {-9999, 9999}}, {{0, 4}, {0, 9}}, {{-4, 0}, {-9, 0}},
    {{0, 256}, {1, 1}},   {{-512, -128}, {-999, -99}},    {{0, 0}, {0, 0}}};

double shortened(double value) {
  return std::strtod(str(std::setprecision(3), value).c_str(), nullptr);
}

Range fitted(const Range& range, DType type) {
  const double most = is_float(type) ? std::min(float_format(type).max, 1e30)
                                     : std::min<double>(integer_max(type), INT32_MAX);
  const double least = is_float(type) ? -most : std::max<double>(integer_min(type), -most);
  const auto end = [&](double value) {
    const double own = std::clamp(is_float(type) ? value : std::round(value), least, most);
    return Scalar(own).fits(type) ? own + 0.0 : 0;
  };
  return {end(std::min(range.low, range.high)), end(std::max(range.low, range.high))};
}

class ValueSearcher {
 public:
  ValueSearcher(const std::vector<FreeInput>& inputs, double plain, const TryRecipe& attempt,
                ForkRecord& record)
      : inputs_(inputs),
        attempt_(attempt),
        record_(record),
        attempts_left_(static_cast<int>(
            std::clamp<double>(budget::kSearch / plain, kFewestAttempts, kMostAttempts))),
        is_small_(attempts_left_ > kFewestAttempts) {}

  std::vector<Variation> run() && {
    if (wants(Fork::Kind::Missing)) keep_if_new({.has_missing_values = true});
    for (const Rung& rung : kWideRungs) {
      if (keep_if_new(on_rung(rung), true)) break;
    }
    if (is_small_) {
      for (const Rung& rung : kUsualRungs) keep_if_new(on_rung(rung), true);
    } else if (first_unreached() != nullptr) {
      keep_if_new(on_rung(kUsualRungs.back()));
    }
    for (const Rung& rung : kFurtherRungs) {
      if (first_unreached() != nullptr) keep_if_new(on_rung(rung));
    }
    for (size_t i = 0; i < record_.all.size(); ++i) aim_at_threshold(i);
    for (int turn = 0; turn < kMostAttempts && attempts_left_ > 0 && close_in(); ++turn) {
    }
    return std::move(sets_);
  }

 private:
  static bool is_wanted(const ForkSighting& fork) {
    return !fork.is_reached() && fork.follows_values;
  }

  bool wants(Fork::Kind kind) const {
    return std::ranges::any_of(record_.all, [&](const auto& entry) {
      return is_wanted(entry.second) && entry.second.kind == kind;
    });
  }

  const ForkSighting* first_unreached() const {
    for (const auto& [id, fork] : record_.all) {
      if (is_wanted(fork)) return &fork;
    }
    return nullptr;
  }

  static void set_range(Recipe& recipe, const FreeInput& input, Range range) {
    constexpr double kLargestShapingValue = 4;
    if (input.decides_shapes)
      range = {std::clamp(range.low, 0.0, kLargestShapingValue),
               std::clamp(range.high, 0.0, kLargestShapingValue)};
    range = fitted(range, input.type);
    recipe.ranges.insert_or_assign(input.name, range);
    if (range == input.plain) recipe.ranges.erase(input.name);
  }

  static Range range_in(const Recipe& recipe, const FreeInput& input) {
    return recipe.ranges.contains(input.name) ? recipe.ranges.at(input.name) : input.plain;
  }

  Recipe on_rung(const Rung& rung) const {
    Recipe recipe;
    for (const FreeInput& input : inputs_) {
      // A narrow integer has had its whole range.
      if (is_float(input.type) || bit_width(input.type) > 16 || input.plain.high <= 9)
        set_range(recipe, input, is_float(input.type) ? rung.floats : rung.integers);
    }
    return recipe;
  }

  // Returns whether the model takes it.
  bool keep_if_new(const Recipe& recipe, bool keeps_anyway = false) {
    if (recipe == Recipe() || attempts_left_ == 0 || sets_.size() == kMostSets ||
        std::ranges::count(attempted_, recipe) > 0)
      return false;
    --attempts_left_;
    attempted_.push_back(recipe);
    Variation set = attempt_(recipe);
    if (!set.probe.is_accepted()) return false;
    accepted_.push_back(recipe);
    for (const Probe::Forks* forks : {&set.probe.forks, &set.rival_forks}) {
      for (const auto& [id, fork] : *forks) {
        auto& [gap, nearest] = nearest_.try_emplace(id, fork.gap, recipe).first->second;
        if (fork.gap <= gap) std::tie(gap, nearest) = std::tie(fork.gap, recipe);
      }
    }
    if (!keeps_anyway && !record_.has_news(set.probe.forks) && !record_.has_news(set.rival_forks))
      return true;
    record_.add(set.probe.forks);
    record_.add(set.rival_forks);
    sets_.push_back(std::move(set));
    return true;
  }

  // An input is often compared as it is, or through its largest or its mean.
  void aim_at_threshold(size_t position) {
    const std::optional<double> at = record_.all[position].second.threshold;
    if (!at) return;
    const double step = std::max(std::abs(*at) / 8, 1.0 / 8);
    for (const Rung& rung : {Rung{{*at + step, *at + 2 * step}, {*at, *at}},
                             Rung{{*at - 2 * step, *at - step}, {*at - 2, *at + 2}},
                             Rung{{*at, *at}, {*at + 1, *at + 2}}}) {
      if (is_wanted(record_.all[position].second)) keep_if_new(on_rung(rung));
    }
  }

  size_t below(size_t count) { return random_() % count; }
  double unit() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

  // One random step from the recipe that came nearest to some side. A branch gives no distance, so
  // it is sought between any two recipes. Returns whether a side is left to seek.
  bool close_in() {
    std::vector<size_t> open;
    for (size_t i = 0; i < record_.all.size(); ++i) {
      const ForkSighting& fork = record_.all[i].second;
      if (is_wanted(fork) && fork.kind < Fork::Kind::Hazard) open.push_back(i);
    }
    if (open.empty()) return false;
    const auto& [id, fork] = record_.all[open[below(open.size())]];
    const auto nearest = nearest_.find(id);
    const bool has_lead = fork.kind != Fork::Kind::Branch && nearest != nearest_.end();
    const double gap = has_lead ? nearest->second.first : 1;
    Recipe recipe = has_lead ? nearest->second.second : accepted_[below(accepted_.size())];
    recipe.has_missing_values = false;
    const Recipe& other = accepted_[below(accepted_.size())];
    const size_t move = below(5);
    const double share = unit();
    const double sign = below(2) == 0 ? 1 : -1;
    const size_t chosen = below(2 * inputs_.size());
    if (move == 0) recipe.seed = 1 + below(kMostAttempts);
    for (size_t i = 0; move > 0 && i < inputs_.size(); ++i) {
      if (chosen < inputs_.size() && chosen != i) continue;
      const FreeInput& input = inputs_[i];
      const Range own = range_in(recipe, input);
      const double middle = std::midpoint(own.low, own.high);
      const double factor = std::exp2(sign * 4 * share);
      const double shift = sign * gap * std::exp2(8 * share - 5);
      const std::array<Range, 4> targets{
          range_between(own, range_in(other, input), share, DType::Float64),
          {own.low * factor, own.high * factor},
          {own.low + shift, own.high + shift},
          {std::lerp(middle, own.low, share), std::lerp(middle, own.high, share)}};
      const double bit = sign > 0 ? 1 : 0;
      set_range(recipe, input,
                input.type == DType::Bool ? Range{bit, bit}
                                          : range_between(own, targets[move - 1], 1, input.type));
    }
    keep_if_new(recipe);
    return true;
  }

  const std::vector<FreeInput>& inputs_;
  const TryRecipe& attempt_;
  ForkRecord& record_;
  int attempts_left_;
  bool is_small_;
  std::mt19937_64 random_{
      1};  // NOLINT(cert-msc32-c, cert-msc51-cpp): a model's inputs never change.
  std::vector<Recipe> attempted_;
  std::vector<Recipe> accepted_{Recipe()};
  std::map<Probe::ForkId, std::pair<double, Recipe>> nearest_;
  std::vector<Variation> sets_;
};

}  // namespace

bool ForkRecord::has_news(const Probe::Forks& forks) const {
  return std::ranges::any_of(forks, [&](const auto& entry) {
    const auto known = positions_.find(entry.first);
    return entry.second.is_reached() &&
           (known == positions_.end() || !all[known->second].second.is_reached());
  });
}

void ForkRecord::add(const Probe::Forks& forks) {
  std::vector<std::pair<Probe::ForkId, ForkSighting>> met(forks.begin(), forks.end());
  std::ranges::sort(met, {}, [](const auto& entry) { return entry.second.order; });
  for (const auto& [id, fork] : met) {
    const auto [position, is_new] = positions_.try_emplace(id, all.size());
    if (is_new) all.emplace_back(id, fork);
    if (fork.gap < all[position->second].second.gap) all[position->second].second = fork;
  }
}

Range range_between(const Range& from, const Range& to, double share, DType type) {
  return fitted({shortened(std::lerp(from.low, to.low, share)),
                 shortened(std::lerp(from.high, to.high, share))},
                type);
}

std::vector<Variation> vary_values(const std::vector<FreeInput>& inputs, double plain,
                                   const TryRecipe& attempt, ForkRecord& record) {
  if (inputs.empty()) return {};
  return ValueSearcher(inputs, plain, attempt, record).run();
}

}  // namespace parity
