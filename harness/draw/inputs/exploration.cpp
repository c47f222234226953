// The part of Explorer that chooses all the variations, and says what they show of the model.
#include <ranges>
#include "cases/seeded_inputs.h"
#include "cases/signature.h"
#include "draw/inputs/budgets.h"
#include "draw/inputs/explorer.h"
#include "draw/inputs/rows.h"
#include "judge/judge.h"

namespace parity {
namespace {

constexpr double kFurthestSizedFork = 1 << 15;
constexpr int kMostSweeps = 512;

int64_t size_of(const DataSet& data, const std::string& input) {
  return std::ranges::find(data.inputs, input, &Feed::name)->value.tensor().size();
}

// An output that names the dimension, and keeps its first size whatever the inputs have.
std::optional<FrozenDim> frozen_in_outputs(const onnx::GraphProto& graph, const FreeDim& dim,
                                           const Variation& plain,
                                           const std::deque<Variation>& sets) {
  for (int i = 0; i < graph.output_size(); ++i) {
    const auto& declared = graph.output(i).type().tensor_type().shape().dim();
    const auto axis =
        std::ranges::find(declared, dim.name, &onnx::TensorShapeProto::Dimension::dim_param) -
        declared.begin();
    const auto keeps_size = [&](const Variation& set) {
      const HostValue& y = set.probe.outputs->at(i);
      return y.is_tensor() && std::ssize(y.tensor().shape()) == declared.size() &&
             y.tensor().shape()[axis] == dim.size;
    };
    const auto other = std::ranges::find_if(
        sets, [&](const Variation& set) { return set.recipe.dims.contains(dim.name); });
    if (axis == declared.size() || other == sets.end() || !keeps_size(plain) ||
        !std::ranges::all_of(sets, keeps_size))
      continue;
    return FrozenDim{
        dim.name, dim.size,
        str("at ", dim.name, '=', other->recipe.dims.at(dim.name), ", output \"",
            graph.output(i).name(), "\" has shape ", other->probe.outputs->at(i).tensor().shape())};
  }
  return std::nullopt;
}

}  // namespace

const Exploration& Explorer::explore() {
  if (found_) return *found_;
  found_.emplace();
  if (!plain().probe.outputs) {
    found_->notes.push_back("no other inputs were tried, since cpu cannot run the model: " +
                            plain().probe.refusal);
    return *found_;
  }
  ForkRecord record = first_forks();
  const auto with_lookups = [&](const Recipe& recipe) {
    Variation set = attempt(with_next_lookups(recipe));
    if (set.probe.is_accepted() && !lookup_input_.empty())
      lookups_ += size_of(set.data, lookup_input_);
    return set;
  };
  SizeVariations sized =
      vary_sizes({dims_, windows(), !padded_input_.empty(), plain().probe.work, with_lookups});
  found_->unreached = std::move(sized.unreached);
  std::ranges::move(sized.sets, std::back_inserter(found_->sets));
  find_frozen_dim(std::move(sized.frozen));
  find_mixed_rows();
  const auto own = [&](const Recipe& recipe) { return attempt(recipe); };
  std::ranges::move(vary_values(free_inputs_, plain().probe.work.total(), own, record),
                    std::back_inserter(found_->sets));
  choose_traced(sized.usual_sets);
  if (!lookup_input_.empty()) sweep_tables();
  return *found_;
}

const ForkRecord& Explorer::first_forks() {
  if (first_forks_) return *first_forks_;
  first_forks_.emplace().add(plain().probe.forks);
  if (rival_)
    first_forks_->add(rival_prober_->probe_plain(rival_->feeds_from(first().inputs), false).forks);
  return *first_forks_;
}

// Exporters also spell a window out, as a comparison of positions that short inputs never make
// true.
std::set<int64_t> Explorer::windows() {
  if (!plain().probe.outputs) return {};
  std::set<int64_t> lengths = window_lengths(prober_->walker().graph());
  if (rival_) lengths.merge(window_lengths(rival_prober_->walker().graph()));
  int64_t longest = 0;
  bool has_past = false;
  for (const FreeDim& dim : dims_) has_past |= dim.role == FreeDim::Role::Past;
  for (const FreeDim& dim : dims_) {
    if (dim.role != FreeDim::Role::Batch)
      longest = has_past ? longest + dim.size : std::max(longest, dim.size);
  }
  for (const auto& [id, fork] : first_forks().all) {
    const bool counts_positions =
        fork.gap == std::round(fork.gap) && fork.gap > 1 && fork.gap < kFurthestSizedFork;
    if (fork.kind == Fork::Kind::Threshold && counts_positions &&
        fork.node.op != "QuantizeLinear" && (!fork.follows_values || has_past))
      lengths.insert(longest + static_cast<int64_t>(fork.gap));
  }
  return lengths;
}

Recipe Explorer::with_next_lookups(Recipe recipe) const {
  if (!lookup_input_.empty()) recipe.first_lookup = lookups_;
  return recipe;
}

// With the sizes that look up the most rows for their work.
void Explorer::sweep_tables() {
  const auto work_per_row = [&](const Variation& set) {
    return set.probe.work.total() / static_cast<double>(size_of(set.data, lookup_input_));
  };
  const Variation* cheapest = &plain();
  for (const Variation& set : found_->sets) {
    if (!set.recipe.is_wild() && work_per_row(set) < work_per_row(*cheapest)) cheapest = &set;
  }
  const InputUse& use = measured_.uses.at(lookup_input_);
  const double work = cheapest->probe.work.total();
  // Even a large model gets the ends of its tables.
  const double sweeps =
      std::clamp<double>(budget::kRareSets / work, lookups_ == 0 ? 1 : 0, kMostSweeps);
  for (int i = 1; i <= sweeps && lookups_ < *use.rows + std::ssize(use.first_rows); ++i) {
    Variation set = attempt(with_next_lookups({cheapest->recipe.dims}));
    if (!set.probe.is_accepted()) return;
    lookups_ += size_of(set.data, lookup_input_);
    found_->sets.push_back(std::move(set));
  }
}

// One set has as many of the usual changes as a verdict can afford. Small models get more.
void Explorer::choose_traced(size_t usual_sets) {
  const double most = std::max(budget::kLargestTracedSet,
                               budget::kLargestTracedGrowth * plain().probe.work.total());
  const auto richness = [](const Variation* set) {
    return std::pair(set->recipe.padding != PaddingSide::None, set->probe.work.total());
  };
  Variation* richest = nullptr;
  for (Variation& set : found_->sets | std::views::take(usual_sets)) {
    if (set.probe.work.total() <= most &&
        (richest == nullptr || richness(&set) > richness(richest)))
      richest = &set;
  }
  if (richest != nullptr) richest->is_traced = true;
  double left = budget::kOtherTracedSets;
  for (const bool is_wild : {true, false}) {
    for (Variation& set : found_->sets) {
      if (set.is_traced || set.recipe.is_wild() != is_wild || set.probe.work.total() > left)
        continue;
      set.is_traced = true;
      left -= set.probe.work.total();
    }
  }
}

void Explorer::find_frozen_dim(std::vector<FrozenDim> frozen) {
  for (const auto& [name, size] : dims_set_by_weights(graph())) {
    if (!choices_.dims.contains(name))
      found_->notes.push_back(str(name, " is declared free, and the weights fix it at ", size));
  }
  for (const FreeDim& dim : dims_) {
    if (const auto own = frozen_in_outputs(graph(), dim, plain(), found_->sets))
      frozen.push_back(*own);
  }
  // Its size may follow from one that the user chose, or from a value that is not resized with it.
  const auto is_tensor = [](const Feed& feed) { return feed.value.is_tensor(); };
  const Dims sizes = dims_in(graph(), first());
  for (const FrozenDim& dim : frozen) {
    const bool may_follow_choice = std::ranges::any_of(choices_.dims, [&](const auto& chosen) {
      return sizes.contains(chosen.first) && chosen.second == dim.size;
    });
    const std::string finding = str("the model declares ", dim.name, " free, and runs only at ",
                                    dim.name, '=', dim.size, ": ", dim.evidence);
    if (dim.blames_values || may_follow_choice || !std::ranges::all_of(first().inputs, is_tensor)) {
      found_->unreached.push_back(str("another size of ", dim.name, ": ", dim.evidence));
    } else if (found_->frozen_dim) {
      found_->notes.push_back(finding);
    } else {
      found_->frozen_dim = str(
          finding, "; mend the export, or if one size is meant, give ",
          dim.name.starts_with("(") ? "--no-variations" : str("--dim ", dim.name, '=', dim.size));
    }
  }
}

std::optional<std::string> Explorer::wrongly_mixed_dim(const DataSet& data) {
  const auto batch = std::ranges::find(dims_, FreeDim::Role::Batch, &FreeDim::role);
  if (batch == dims_.end() || !data.expected) return std::nullopt;
  const auto run = [&](const Feeds& feeds) { return prober_->walker().walk(feeds); };
  if (!is_right_without_other_rows(graph(), batch->name, data.inputs, *data.expected, run))
    return std::nullopt;
  const std::optional<HostValues> outputs = prober_->probe(data.inputs, false).outputs;
  return outputs && mixes_rows(graph(), batch->name, data.inputs, *outputs, run)
             ? std::optional(batch->name)
             : std::nullopt;
}

void Explorer::find_mixed_rows() {
  const auto batch = std::ranges::find(dims_, FreeDim::Role::Batch, &FreeDim::role);
  if (batch == dims_.end() || Judge({test_.model, first().inputs}).has_random_outputs()) return;
  const auto set = std::ranges::find_if(found_->sets, [&](const Variation& own) {
    return own.recipe.dims.contains(batch->name) && own.recipe.dims.at(batch->name) > 1;
  });
  const auto run = [&](const Feeds& feeds) { return prober_->walker().walk(feeds); };
  if (set != found_->sets.end() &&
      mixes_rows(graph(), batch->name, set->data.inputs, *set->probe.outputs, run))
    found_->mixed_dim = batch->name;
}

}  // namespace parity
