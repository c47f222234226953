#pragma once

#include <deque>

#include "draw/inputs/sizes.h"
#include "draw/inputs/uses.h"
#include "draw/inputs/values.h"
#include "report/tried.h"

namespace parity {

// A second model that takes the same inputs, and whose forks and tables count as well.
struct Rival {
  Model model;
  std::function<Feeds(const Feeds&)> feeds_from;
  std::map<std::string, std::string> input_names;  // Its own, by the first model's.
};

// The inputs to try beside a case's own.
struct Exploration {
  std::deque<Variation> sets;
  std::vector<std::string> unreached;  // Sizes and masks. The reach has the rest.
  std::vector<std::string> notes;
  std::optional<std::string> frozen_dim;  // A finding about the model, with its cure.
  std::string mixed_dim;                  // The batch, if its rows change each other.
};

// Finds out on `cpu` what inputs a model takes, and which of them bring something new into play.
class Explorer {
 public:
  // Measures what the model does with its inputs. Those that are seeded are then drawn again to
  // suit, at other sizes if it refuses the usual ones. `on_run` is called before each run on `cpu`.
  Explorer(Case& test, InputChoices choices, WalkSetup setup, std::function<void()> on_run);

  // Before explore().
  void add_rival(Rival rival);
  // Works it out at the first call.
  const Exploration& explore();

  // The case's first set, as the recipe that changes nothing. It has no outputs if `cpu` cannot
  // run it.
  const Variation& plain();
  Variation attempt(const Recipe& recipe);
  const std::vector<FreeDim>& dims() const { return dims_; }
  const InputUses& uses() const { return measured_.uses; }
  const InputChoices& choices() const { return choices_; }
  // The lengths at which a window, a block or a comparison of positions comes into play.
  std::set<int64_t> windows();
  const std::vector<FreeInput>& free_inputs() const { return free_inputs_; }

  // What `recipe` sets, wherever it or `other` differs from the first set: "batch=2", "x=-8..8".
  std::vector<std::string> settings(const Recipe& recipe, const Recipe& other = {}) const;
  // The batch, if the model misses the set's expected outputs because its rows change each other.
  std::optional<std::string> wrongly_mixed_dim(const DataSet& data);
  // Of the case's own sets and these.
  std::optional<Reach> reach(const std::vector<const Variation*>& tried);

 private:
  const onnx::GraphProto& graph() const { return test_.model.proto->graph(); }
  const DataSet& first() const { return test_.data_sets.front(); }
  bool is_drawn(const std::string& input) const;
  Names inputs_to_measure() const;
  void measure();
  void find_first_sizes();
  void sort_inputs();

  const ForkRecord& first_forks();
  Recipe with_next_lookups(Recipe recipe) const;
  void sweep_tables();
  void choose_traced(size_t usual_sets);
  void find_frozen_dim(std::vector<FrozenDim> frozen);
  void find_mixed_rows();

  Case& test_;
  InputChoices choices_;
  WalkSetup setup_;
  std::function<void()> on_run_;
  std::optional<Prober> prober_;  // Empty where the model cannot be lowered.
  std::optional<Rival> rival_;
  std::optional<Prober> rival_prober_;
  MeasuredUses measured_;
  std::vector<FreeDim> dims_;
  std::vector<FreeInput> free_inputs_;
  std::string padded_input_;  // The first mask or list of lengths.
  std::string lookup_input_;  // The seeded one with the largest table.
  int64_t lookups_ = 0;
  std::optional<Variation> plain_;
  std::vector<Variation> own_sets_;  // The case's further ones, for what they reach.
  std::optional<ForkRecord> first_forks_;
  std::optional<Exploration> found_;
};

// The case, with the inputs that `run` starts from.
Case load_measured_case(const CaseRef& ref, const InputChoices& choices);

}  // namespace parity
