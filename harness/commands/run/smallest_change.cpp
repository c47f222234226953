#include "commands/run/smallest_change.h"

#include <bit>
#include <ranges>

namespace parity {
namespace {

constexpr int kHalvingsOfRange = 4;
constexpr size_t kMostSingleRanges = 4;

// The roundest number between two others, since kernels change their ways at such sizes.
int64_t roundest_between(int64_t a, int64_t b) {
  const auto low = static_cast<uint64_t>(std::min(a, b));
  const auto high = static_cast<uint64_t>(std::max(a, b)) - 1;
  return static_cast<int64_t>(high & ~(std::bit_floor(low ^ high) - 1));
}

class ChangeFinder {
 public:
  ChangeFinder(const Explorer& explorer, const Recipe& failing,
               const std::function<std::optional<bool>(const Recipe&)>& fails)
      : explorer_(explorer),
        fails_(fails),
        found_{{}, failing},
        answers_{{{}, false}, {failing, true}} {}

  SmallestChange run() && {
    for (bool goes_on = true; goes_on;)
      goes_on =
          std::ranges::any_of(plainer(), [&](const Recipe& other) { return take(other) == true; });
    // Each of them is known by now, and the last is the most telling.
    for (const Recipe& other : plainer()) take(other);
    for (const FreeDim& dim : explorer_.dims()) narrow(dim);
    if (found_.wrong.dims.empty() && !found_.wrong.ranges.empty()) narrow_ranges();
    return found_;
  }

 private:
  std::vector<Recipe> plainer() const {
    std::vector<Recipe> all;
    const auto add = [&](const auto& undo) {
      Recipe other = found_.wrong;
      undo(other);
      if (other != found_.wrong) all.push_back(std::move(other));
    };
    add([](Recipe& other) { other.seed = 1; });
    add([](Recipe& other) { other.first_lookup.reset(); });
    add([](Recipe& other) { other.dims.clear(); });
    add([](Recipe& other) { other.ranges.clear(); });
    for (const auto& [name, range] : found_.wrong.ranges | std::views::take(kMostSingleRanges))
      add([&](Recipe& other) { other.ranges.erase(name); });
    for (const auto& [name, size] : found_.wrong.dims)
      add([&](Recipe& other) { other.dims.erase(name); });
    add([](Recipe& other) { other.has_missing_values = false; });
    add([](Recipe& other) { other.padding = PaddingSide::None; });
    return all;
  }

  // Keeps the recipe as the wrong one or the right one.
  std::optional<bool> take(const Recipe& recipe) {
    auto known = std::ranges::find(answers_, recipe, &Answer::first);
    if (known == answers_.end()) known = answers_.insert(known, {recipe, fails_(recipe)});
    if (known->second) (*known->second ? found_.wrong : found_.right) = recipe;
    return known->second;
  }

  void narrow(const FreeDim& dim) {
    if (!found_.wrong.dims.contains(dim.name)) return;
    const auto at = [&](int64_t size) {
      Recipe other = found_.wrong;
      other.dims[dim.name] = size;
      if (size == dim.size) other.dims.erase(dim.name);
      return other;
    };
    const SmallestChange before = found_;
    int64_t right = dim.size;
    int64_t wrong = found_.wrong.dims.at(dim.name);
    const int64_t next = right + (wrong > right ? 1 : -1);
    if (const auto fails = take(at(next))) (*fails ? wrong : right) = next;
    while (std::abs(wrong - right) > 1) {
      const int64_t middle = roundest_between(right, wrong);
      const std::optional<bool> fails = take(at(middle));
      if (!fails) break;
      (*fails ? wrong : right) = middle;
    }
    // A mask or a range that it also needs says more than a size does.
    const bool needs_more = found_.wrong.padding != PaddingSide::None || found_.wrong.is_wild();
    if (take(needs_more ? plainer().back() : at(right)) != false && found_.wrong == before.wrong)
      found_ = before;
  }

  void narrow_ranges() {
    const Recipe furthest = found_.wrong;
    double right = 0;
    double wrong = 1;
    for (int i = 0; i < kHalvingsOfRange; ++i) {
      const double share = (right + wrong) / 2;
      Recipe other = furthest;
      for (const FreeInput& input : explorer_.free_inputs()) {
        const auto range = other.ranges.find(input.name);
        if (range == other.ranges.end()) continue;
        range->second = range_between(input.plain, range->second, share, input.type);
        if (range->second == input.plain) other.ranges.erase(range);
      }
      const std::optional<bool> fails = take(other);
      if (!fails) return;
      (*fails ? wrong : right) = share;
    }
  }

  using Answer = std::pair<Recipe, std::optional<bool>>;

  const Explorer& explorer_;
  const std::function<std::optional<bool>(const Recipe&)>& fails_;
  SmallestChange found_;
  std::vector<Answer> answers_;
};

}  // namespace

SmallestChange smallest_change(const Explorer& explorer, const Recipe& failing,
                               const std::function<std::optional<bool>(const Recipe&)>& fails) {
  return ChangeFinder(explorer, failing, fails).run();
}

}  // namespace parity
