// The part of Explorer that settles a case's own inputs, and makes single variations of them.
#include "draw/inputs/explorer.h"

#include <ranges>
#include "cases/given_data.h"
#include "cases/seeded_inputs.h"
#include "draw/inputs/budgets.h"
#include "draw/inputs/reach.h"

namespace parity {
namespace {

// However large the model: the sizes that are tried for all lengths at once.
constexpr int kFewestFirstSizes = 9;

WalkSetup with_helper(WalkSetup setup) {
  // With one, a run gets as far as the first op that `cpu` lacks.
  if (!setup.helper) setup.helper = []() -> Backend& { fail<Unsupported>("cpu lacks the op"); };
  return setup;
}

}  // namespace

Explorer::Explorer(Case& test, InputChoices choices, WalkSetup setup, std::function<void()> on_run)
    : test_(test),
      choices_(std::move(choices)),
      setup_(with_helper(std::move(setup))),
      on_run_(std::move(on_run)) {
  try {
    prober_.emplace(Part{test.model, first().inputs}, setup_, on_run_);
  } catch (const std::exception&) {
    return;  // A backend's own run will say why.
  }
  measure();
  if (!dims_.empty() && !first().seeded_inputs.empty()) find_first_sizes();
}

bool Explorer::is_drawn(const std::string& input) const {
  return std::ranges::count(first().seeded_inputs, input) > 0 &&
         !given_ranges(graph(), choices_).contains(input);
}

Names Explorer::inputs_to_measure() const {
  const Dims sizes = dims_in(graph(), first());
  const InputUses none;
  const InputRoles roles(graph(), sizes, none);
  Names names;
  for (const auto& [name, value] : first().inputs) {
    if (!value.is_tensor() || value.tensor().type() == DType::String) continue;
    const auto& input = *std::ranges::find(graph().input(), name, &onnx::ValueInfoProto::name);
    const size_t rank = value.tensor().shape().size();
    // A mask of floats has the shape of some other input's first two axes.
    const auto starts_alike = [&](const Feed& other) {
      return other.name != name && other.value.is_tensor() &&
             other.value.tensor().shape().size() >= 2 &&
             sub_shape(other.value.tensor().shape(), 0, 2) == value.tensor().shape();
    };
    const bool may_have_use = is_float(value.tensor().type())
                                  ? rank == 2 && std::ranges::any_of(first().inputs, starts_alike)
                                  : rank > 1 || is_drawn(name);
    if (may_have_use && !roles.is_mask(input) && !roles.counts_steps(input) &&
        (rank > 1 || value.tensor().type() != DType::Bool))
      names.push_back(name);
  }
  return names;
}

void Explorer::measure() {
  measured_ = measure_uses(*prober_, first().inputs, inputs_to_measure());
  const bool is_bare_file = !first().seeded_inputs.empty();
  std::vector<DataSet>& sets = test_.data_sets;
  if (is_bare_file && !measured_.uses.empty())
    sets = seeded_data_sets(test_.model, choices_, measured_.uses);
  for (DataSet& data : sets) {
    const Dims sizes = dims_in(graph(), data);
    data.padding = InputRoles(graph(), sizes, measured_.uses).padding_of(data.inputs);
  }
  sort_inputs();
}

void Explorer::sort_inputs() {
  dims_ = free_dims(graph(), first(), choices_);
  free_inputs_.clear();
  const Dims sizes = dims_in(graph(), first());
  const InputRoles roles(graph(), sizes, measured_.uses);
  int64_t most_rows = 0;
  for (const auto& [name, value] : first().inputs) {
    const auto& input = *std::ranges::find(graph().input(), name, &onnx::ValueInfoProto::name);
    const bool has_range = !is_drawn(name) && std::ranges::count(first().seeded_inputs, name) > 0;
    if (!value.is_tensor() || has_range) continue;
    if (padded_input_.empty() && (roles.is_mask(input) || roles.counts_steps(input)))
      padded_input_ = name;
    const DType type = value.tensor().type();
    if (!is_drawn(name) || type == DType::String || roles.is_scale(input) ||
        roles.value_for(input, PaddingSide::None))
      continue;
    const InputUse use = measured_.uses.contains(name) ? measured_.uses.at(name) : InputUse();
    if (!use.rows) {
      free_inputs_.push_back({name, type,
                              plain_range(graph(), input, measured_.uses).value_or(Range{0, 1}),
                              use.decides_shapes});
    } else if (*use.rows > most_rows) {
      most_rows = *use.rows;
      lookup_input_ = name;
    }
  }
}

void Explorer::find_first_sizes() {
  if (plain().probe.outputs || plain().probe.is_unsupported) return;
  const std::vector<DataSet> usual = test_.data_sets;
  double left = budget::kSearch;
  int attempts = 0;
  for (const Dims& sizes : other_first_sizes(dims_, prober_->walker().graph())) {
    if (++attempts > kFewestFirstSizes && left < 0) break;
    InputChoices choices = choices_;
    choices.dims.insert(sizes.begin(), sizes.end());
    try {
      test_.data_sets = seeded_data_sets(test_.model, choices, measured_.uses);
    } catch (const Error&) {
      continue;  // A tensor of the user's has another size.
    }
    plain_.reset();
    left -= plain().probe.work.total();
    if (!plain().probe.outputs) continue;
    // The model may not have got as far as its tables before.
    const InputChoices own = std::exchange(choices_, choices);
    measure();
    choices_ = own;
    sort_inputs();
    plain_.reset();
    return;
  }
  test_.data_sets = usual;
  plain_.reset();
}

void Explorer::add_rival(Rival rival) {
  if (!prober_) return;
  try {
    const Feeds feeds = rival.feeds_from(first().inputs);
    rival_prober_.emplace(Part{rival.model, feeds}, setup_, on_run_);
    rival_ = std::move(rival);
    if (!measured_.tables.contains(lookup_input_) || !rival_->input_names.contains(lookup_input_))
      return;
    const std::string& name = rival_->input_names.at(lookup_input_);
    const MeasuredUses theirs = measure_uses(*rival_prober_, feeds, {name});
    if (theirs.tables.contains(name)) {
      measured_.uses[lookup_input_].first_rows =
          most_different_rows(measured_.tables.at(lookup_input_), theirs.tables.at(name));
    }
  } catch (const Error&) {
    return;  // Its own run will say why.
  }
}

const Variation& Explorer::plain() {
  if (plain_) return *plain_;
  plain_ = {.data = first(), .probe = {.refusal = "cpu cannot load it", .is_unsupported = true}};
  if (prober_) plain_->probe = prober_->probe_plain(first().inputs, !free_inputs_.empty());
  return *plain_;
}

Variation Explorer::attempt(const Recipe& recipe) {
  Variation set{recipe};
  try {
    set.data = varied_data_set(test_.model, choices_, measured_.uses, first(), recipe);
    set.probe = prober_->probe(set.data.inputs, recipe.is_wild());
    if (rival_) {
      const Feeds feeds = rival_->feeds_from(set.data.inputs);
      if (recipe.dims.empty() && set.probe.is_accepted())
        set.rival_forks = rival_prober_->probe(feeds, false).forks;
    }
  } catch (const std::exception& error) {
    set.probe = {.refusal = error.what(), .is_unsupported = true};
  }
  set.data.name = recipe == Recipe() ? first().name : joined(settings(recipe), " ");
  return set;
}

std::vector<std::string> Explorer::settings(const Recipe& recipe, const Recipe& other) const {
  std::vector<std::string> words;
  for (const FreeDim& dim : dims_) {
    if (recipe.dims.contains(dim.name) || other.dims.contains(dim.name))
      words.push_back(
          str(dim.name, '=', recipe.dims.contains(dim.name) ? recipe.dims.at(dim.name) : dim.size));
  }
  if (recipe.padding != PaddingSide::None || other.padding != PaddingSide::None) {
    constexpr std::array kSides{"full", "right-padded", "left-padded"};
    words.push_back(str(padded_input_, '=', kSides[static_cast<size_t>(recipe.padding)]));
  }
  // Inputs with one range share a word, since a decoder has dozens.
  std::vector<std::pair<Range, Names>> groups;
  for (const FreeInput& input : free_inputs_) {
    if (!recipe.ranges.contains(input.name) && !other.ranges.contains(input.name)) continue;
    const Range range =
        recipe.ranges.contains(input.name) ? recipe.ranges.at(input.name) : input.plain;
    if (groups.empty() || groups.back().first != range) groups.emplace_back(range, Names());
    groups.back().second.push_back(input.name);
  }
  for (auto& [range, names] : groups) {
    if (names.size() > 3) names = {names.front(), "...", names.back()};
    words.push_back(str(joined(names, ","), '=', range.low, "..", range.high));
  }
  if (recipe.has_missing_values || other.has_missing_values)
    words.emplace_back(recipe.has_missing_values ? "NaN=some" : "NaN=none");
  // Other sizes bring other rows anyway.
  if ((recipe.first_lookup && words.empty()) ||
      recipe.first_lookup.has_value() < other.first_lookup.has_value())
    words.push_back(lookup_input_ + (recipe.first_lookup ? "=other-rows" : "=seeded-rows"));
  if (recipe.seed != 1 || other.seed != 1) words.push_back(str("seed=", recipe.seed));
  return words;
}

std::optional<Reach> Explorer::reach(const std::vector<const Variation*>& tried) {
  if (!plain().probe.outputs) return std::nullopt;
  if (own_sets_.empty()) {
    for (const DataSet& data : test_.data_sets | std::views::drop(1))
      own_sets_.push_back({.data = data, .probe = prober_->probe(data.inputs, false)});
  }
  std::vector<const Variation*> sets = tried;
  sets.insert(sets.begin(), &plain());
  for (const Variation& set : own_sets_) sets.push_back(&set);
  Reach reach = reach_of(prober_->walker().graph(), measured_.uses, sets);
  if (found_)
    reach.unreached.insert(reach.unreached.begin(), found_->unreached.begin(),
                           found_->unreached.end());
  return reach;
}

Case load_measured_case(const CaseRef& ref, const InputChoices& choices) {
  Case test = load_case(ref, choices);
  if (!test.data_sets.front().seeded_inputs.empty()) Explorer(test, choices, {}, [] {});
  return test;
}

}  // namespace parity
