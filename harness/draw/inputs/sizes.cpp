#include "draw/inputs/sizes.h"

#include <re2/re2.h>

#include <numeric>

#include <ranges>
#include "cases/seeded_inputs.h"
#include "cases/signature.h"
#include "draw/inputs/budgets.h"

namespace parity {
namespace {

using Role = FreeDim::Role;

constexpr int64_t kLongestWindow = 1 << 15;
constexpr size_t kMostWindows = 4;
// Times that a refused set is moved halfway back to the first one's sizes.
constexpr int kMostRetreats = 3;
// A token in a decoder's cache costs this share of a new one.
constexpr double kCostOfPast = 1.0 / 64;

// Sizes for each role. 0 keeps a batch or a length as it is, and -1 a past.
struct Wish {
  int64_t batch;
  Ints lengths;  // For the first, the second, and each further one.
  int64_t past;
  PaddingSide padding = PaddingSide::None;
};

// The lengths are primes, so that no tile divides them and no two axes can be swapped unseen.
std::vector<Wish> usual_wishes(bool has_past) {
  std::vector<Wish> wishes{{2, {has_past ? 1 : 0, 0}, -1},
                           {3, {19, 23, 17}, 0, PaddingSide::Left},
                           {2, {67, 71, 5}, 0, PaddingSide::Right},
                           {1, {1}, 1}};
  if (has_past) wishes.push_back({1, {3, 5}, 67});
  return wishes;
}

const std::vector<Wish> kRareWishes{
    {5, {2, 3, 1}, 0, PaddingSide::Right},
    {8, {64, 32, 8}, 0},
    {3, {1, 2}, 23, PaddingSide::Left},
    {67, {3, 2, 7}, 0},
    {1, {5, 259, 67}, 259},
    {1, {259, 7, 3}, 2},
    {1, {1031, 3, 2}, 0},
    {1031, {2}, 0},
    {1, {4099, 2}, 0},
};

class SizeSearcher {
 public:
  explicit SizeSearcher(const SizeSearch& search) : search_(search) {
    for (const FreeDim& dim : dims_) rules_[dim.name] = {.leader = dim.name};
  }

  SizeVariations run() && {
    const bool has_past = std::ranges::count(dims_, Role::Past, &FreeDim::role) > 0;
    const double most =
        std::max(budget::kLargestSet, budget::kLargestGrowth * search_.plain.total());
    for (const Wish& wish : usual_wishes(has_past)) grant(cut_to(wish, most));
    found_.usual_sets = found_.sets.size();
    for (const int64_t window :
         search_.windows | std::views::reverse | std::views::take(kMostWindows))
      pass_window(window, has_past, most);
    double left = budget::kRareSets;
    for (const Wish& wish : kRareWishes) {
      const double work = work_of(recipe_for(wish));
      if (work <= left && grant(recipe_for(wish))) left -= work;
    }
    for (Variation& set : lessons_) {
      const auto is_new = [&](const auto& dim) { return !is_varied(dim.first); };
      if (std::ranges::any_of(set.recipe.dims, is_new)) found_.sets.push_back(std::move(set));
    }
    return std::move(found_);
  }

 private:
  // The sizes that a dimension takes: its first one, and any number of steps from it.
  struct Rule {
    int64_t step = 1;    // 0 where it takes no other.
    std::string leader;  // It takes as many steps as that one does.
  };

  bool is_varied(const std::string& name) const {
    return std::ranges::any_of(
        found_.sets, [&](const Variation& set) { return set.recipe.dims.contains(name); });
  }

  static int64_t size_in(const Recipe& recipe, const FreeDim& dim) {
    return recipe.dims.contains(dim.name) ? recipe.dims.at(dim.name) : dim.size;
  }

  static void set_size(Recipe& recipe, const FreeDim& dim, int64_t size) {
    recipe.dims[dim.name] = size;
    if (size == dim.size) recipe.dims.erase(dim.name);
  }

  Recipe recipe_for(const Wish& wish) const {
    Recipe recipe{.padding = search_.takes_padding ? wish.padding : PaddingSide::None};
    size_t next = 0;
    for (const FreeDim& dim : dims_) {
      int64_t size = dim.role == Role::Batch ? wish.batch : wish.past;
      if (dim.role == Role::Length) size = wish.lengths[std::min(next++, wish.lengths.size() - 1)];
      if (size >= (dim.role == Role::Past ? 0 : 1)) set_size(recipe, dim, size);
    }
    return recipe;
  }

  // Beside the first set: of the lengths together, and of all else.
  std::pair<double, double> growth_of(const Recipe& recipe) const {
    double of_lengths = 1;
    double of_past = 1;
    std::optional<double> of_batch;
    for (const FreeDim& dim : dims_) {
      const double ratio = std::pow(static_cast<double>(size_in(recipe, dim)) /
                                        static_cast<double>(std::max<int64_t>(dim.size, 1)),
                                    dim.axes);
      if (dim.role == Role::Batch) of_batch = std::max(of_batch.value_or(0), ratio);
      if (dim.role == Role::Past) of_past = 1 + kCostOfPast * ratio;
      if (dim.role == Role::Length) of_lengths *= ratio;
    }
    return {of_lengths, of_past * of_batch.value_or(1)};
  }

  double work_of(const Recipe& recipe) const {
    const auto [length, rest] = growth_of(recipe);
    return search_.plain.fixed +
           search_.plain.scaled * rest * std::lerp(length, length * length, squared_share_);
  }

  // An attention grows with the square of a length.
  void learn_growth(const Variation& set) {
    const auto [length, rest] = growth_of(set.recipe);
    if (length < 2 || search_.plain.scaled == 0) return;
    const double measured = set.probe.work.scaled / search_.plain.scaled / rest;
    squared_share_ =
        std::clamp((measured - length) / (length * length - length), squared_share_, 1.0);
  }

  // Gives up the later lengths first, and then halves the rest.
  Recipe cut_to(Wish wish, double most) const {
    if (work_of(recipe_for(wish)) > most) wish.lengths = {wish.lengths.front(), 0};
    while (work_of(recipe_for(wish)) > most && wish.lengths.front() > 3)
      wish.lengths.front() = wish.lengths.front() / 2 | 1;
    return recipe_for(wish);
  }

  // Two tokens past it, so that a window which is one too long shows as well.
  void pass_window(int64_t window, bool has_past, double most) {
    const int64_t length = window + 2;
    const auto is_past = [&](const Variation& set) {
      return std::ranges::any_of(dims_, [&](const FreeDim& dim) {
        return dim.role != Role::Batch && size_in(set.recipe, dim) >= length;
      });
    };
    const auto lengths = std::ranges::count(dims_, Role::Length, &FreeDim::role);
    if ((lengths == 0 && !has_past) || std::ranges::any_of(found_.sets, is_past)) return;
    std::vector<Wish> wishes{{1, {length}, 0}};
    if (lengths > 1) wishes.push_back({1, {length, 0}, 0});
    if (has_past) wishes.push_back({1, {2, 0}, length});
    for (const Wish& wish : wishes) {
      if (work_of(recipe_for(wish)) <= most) grant(recipe_for(wish));
    }
    if (std::ranges::none_of(found_.sets, is_past))
      found_.unreached.push_back(str("a length past its window or block of ", window));
  }

  // Adds the set, or the nearest that the model takes.
  bool grant(Recipe recipe) {
    const size_t before = found_.sets.size();
    if (!has_learnt_ && !take(recipe)) learn();
    for (int retreat = 0; has_learnt_ && retreat <= kMostRetreats && !take(by_the_rules(recipe));
         ++retreat) {
      for (const FreeDim& dim : dims_) {
        if (dim.role != Role::Batch || retreat > 0)
          set_size(recipe, dim, std::midpoint(dim.size, size_in(recipe, dim)));
      }
    }
    return found_.sets.size() > before;
  }

  // Whether the model takes the sizes, with this padding or a plainer one.
  bool take(Recipe recipe) {
    if (recipe == Recipe()) return true;
    const auto earlier = std::ranges::find(answers_, recipe, &std::pair<Recipe, bool>::first);
    if (earlier != answers_.end()) return earlier->second;
    Variation set = search_.attempt(recipe);
    if (set.probe.counts_tokens && recipe.padding == PaddingSide::Left)
      set.probe.refusal = "an attention takes all padding to be on the right";
    const bool is_accepted = answers_.emplace_back(recipe, set.probe.is_accepted()).second;
    if (is_accepted) {
      learn_growth(found_.sets.emplace_back(std::move(set)));
      return true;
    }
    if (recipe.padding == PaddingSide::None) return false;
    const std::string lack = "padding on the left: " + set.probe.refusal;
    const bool was_left = recipe.padding == PaddingSide::Left;
    recipe.padding = was_left ? PaddingSide::Right : PaddingSide::None;
    if (!take(recipe)) return false;
    if (was_left && set.probe.outputs && std::ranges::count(found_.unreached, lack) == 0)
      found_.unreached.push_back(lack);
    return true;
  }

  Recipe by_the_rules(const Recipe& wanted) const {
    Recipe recipe = wanted;
    for (const FreeDim& dim : dims_) {
      const Rule& rule = rules_.at(dim.name);
      const FreeDim& leader = *std::ranges::find(dims_, rule.leader, &FreeDim::name);
      const int64_t change = size_in(wanted, leader) - leader.size;
      const int64_t step = rules_.at(leader.name).step;
      const int64_t steps = step == 0 ? 0 : ceil_div(change, step);
      set_size(recipe, dim, std::max<int64_t>(dim.size + steps * rule.step, 0));
    }
    return recipe;
  }

  // Whether the model runs with each of these dimensions moved by `step`, or doubled for 0.
  bool runs_with(const std::vector<const FreeDim*>& moved, int64_t step, FrozenDim& frozen) {
    Recipe recipe;
    for (const FreeDim* dim : moved)
      set_size(recipe, *dim, dim->size + (step != 0 ? step : dim->size));
    Variation set = search_.attempt(recipe);
    if (frozen.evidence.empty())
      frozen.evidence =
          str("at ", frozen.name, '=', size_in(recipe, *moved.front()), ", ", set.probe.refusal);
    frozen.blames_values |=
        set.probe.outputs || set.probe.blames_values || set.probe.is_unsupported;
    if (!set.probe.is_accepted()) return false;
    lessons_.push_back(std::move(set));
    for (const FreeDim* dim : moved) {
      rules_[dim->name] = {step != 0 ? std::abs(step) : std::max<int64_t>(dim->size, 1),
                           moved.front()->name};
    }
    return true;
  }

  bool can_move(const FreeDim& dim, FrozenDim& frozen) {
    for (const int64_t step : {1, -1, 2, 4, 8, 16, 32, 64, 0}) {
      if (dim.size + step > 0 && runs_with({&dim}, step, frozen)) return true;
    }
    if (dim.size > 3 && runs_with({&dim}, -dim.size / 2, frozen)) return true;
    // Two names may stand for one size, or one may follow from another.
    std::vector<std::vector<const FreeDim*>> groups{{&dim}, {&dim}};
    for (const FreeDim& other : dims_) {
      if (&other == &dim) continue;
      if (other.role == dim.role) groups[0].push_back(&other);
      groups[1].push_back(&other);
      groups.push_back({&dim, &other});
    }
    std::ranges::stable_sort(groups, {}, &std::vector<const FreeDim*>::size);
    groups.erase(std::ranges::unique(groups).begin(), groups.end());
    return std::ranges::any_of(groups, [&](const auto& group) {
      return group.size() > 1 && (runs_with(group, 1, frozen) || runs_with(group, 0, frozen));
    });
  }

  void learn() {
    has_learnt_ = true;
    for (const FreeDim& dim : dims_) {
      FrozenDim frozen{dim.name, dim.size};
      if (rules_.at(dim.name).leader != dim.name || can_move(dim, frozen)) continue;
      rules_[dim.name].step = 0;
      if (!is_varied(dim.name)) found_.frozen.push_back(frozen);
    }
  }

  const SizeSearch& search_;
  const std::vector<FreeDim>& dims_ = search_.dims;
  std::map<std::string, Rule> rules_;
  bool has_learnt_ = false;
  double squared_share_ = 0;  // Of the first set's work.
  std::vector<std::pair<Recipe, bool>> answers_;
  std::vector<Variation> lessons_;  // The sets that ran while the rules were found.
  SizeVariations found_;
};

}  // namespace

std::vector<FreeDim> free_dims(const onnx::GraphProto& graph, const DataSet& first,
                               const InputChoices& choices) {
  const Dims sizes = dims_in(graph, first);
  const std::optional<KvCache> cache = find_kv_cache(graph);
  std::set<std::string> taken = dependent_dims(graph);
  for (const Dims& decided : {choices.dims, dims_set_by_weights(graph)}) {
    for (const auto& [name, size] : decided) taken.insert(name);
  }
  if (cache && choices.dims.contains(cache->total))
    taken.insert({cache->past, dim_name(cache->tokens->type().tensor_type().shape(), 1)});
  std::vector<const onnx::ValueInfoProto*> inputs = required_inputs(graph);
  const auto rank_of = [](const onnx::ValueInfoProto* input) {
    return input->type().tensor_type().shape().dim_size();
  };
  // A list of lengths does not show that its one axis is the batch.
  std::ranges::stable_partition(inputs, [&](const auto* input) { return rank_of(input) > 1; });
  if (cache)
    std::ranges::stable_partition(inputs,
                                  [&](const auto* input) { return input == cache->tokens; });
  std::vector<FreeDim> dims;
  for (const onnx::ValueInfoProto* input : inputs) {
    for (int axis = 0; axis < rank_of(input); ++axis) {
      const std::string name = dim_name(input->type().tensor_type().shape(), axis);
      if (!sizes.contains(name) || !taken.insert(name).second) continue;
      const Role role = axis == 0 && rank_of(input) > 1 ? Role::Batch : Role::Length;
      dims.push_back({name, sizes.at(name), cache && name == cache->past ? Role::Past : role});
    }
  }
  for (FreeDim& dim : dims) {
    for (const onnx::ValueInfoProto* input : inputs) {
      const auto& shape = input->type().tensor_type().shape().dim();
      dim.axes = std::max<int>(
          dim.axes, static_cast<int>(std::ranges::count(
                        shape, dim.name, &onnx::TensorShapeProto::Dimension::dim_param)));
    }
  }
  return dims;
}

std::set<int64_t> window_lengths(const Graph& graph) {
  static const RE2 names("window|block|chunk|kernel_shape|sequence_length");
  std::set<int64_t> lengths;
  for (const Node& node : graph.nodes) {
    for (const auto& [name, content, is_default] : node.attributes) {
      if (const auto* inner = std::get_if<std::shared_ptr<const Graph>>(&content))
        lengths.merge(window_lengths(**inner));
      // A block of packed weights lies along an axis that no input can change.
      if (!RE2::PartialMatch(name, names) || node.traits().unpacks_weights) continue;
      if (const auto* length = std::get_if<int64_t>(&content)) lengths.insert(*length);
      if (const auto* list = std::get_if<Ints>(&content))
        lengths.insert(list->begin(), list->end());
    }
  }
  std::erase_if(lengths,
                [](int64_t length) { return length < kDefaultSize || length > kLongestWindow; });
  return lengths;
}

std::vector<Dims> other_first_sizes(const std::vector<FreeDim>& dims, const Graph& graph) {
  constexpr int64_t kLargestNamedSize = 4096;
  constexpr int64_t kMostElements = 1 << 22;
  std::vector<Dims> choices;
  int lengths = 0;
  for (const FreeDim& dim : dims) lengths += dim.role == Role::Length ? dim.axes : 0;
  const auto add_for_all = [&](int64_t size) {
    Dims all;
    for (const FreeDim& dim : dims) {
      if (dim.role == Role::Length) all[dim.name] = size;
    }
    if (!all.empty() && std::pow(size, lengths) <= kMostElements) choices.push_back(all);
  };
  for (const int64_t size : {32, 64, 128, 224, 256, 512, 8, 4, 1}) add_for_all(size);
  // Otherwise it is likely to stand in the model, as the size of a weight or in a shape.
  std::set<int64_t> named;
  for (const auto& [name, weight] : graph.initializers) {
    named.insert(weight.shape().begin(), weight.shape().end());
    if (weight.type() == DType::Int64 && weight.size() <= kMaxRank)
      std::ranges::copy(weight.values<int64_t>(), std::inserter(named, named.end()));
  }
  for (const int64_t size : named) {
    if (size < 2 || size > kLargestNamedSize) continue;
    if (lengths > 1) add_for_all(size);
    for (const FreeDim& dim : dims) {
      if (std::pow(size, dim.axes) <= kMostElements) choices.push_back({{dim.name, size}});
    }
  }
  return choices;
}

SizeVariations vary_sizes(const SizeSearch& search) { return SizeSearcher(search).run(); }

}  // namespace parity
