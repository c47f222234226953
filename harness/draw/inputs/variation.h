#pragma once

#include "cases/recipe.h"
#include "draw/inputs/prober.h"

namespace parity {

// A set of inputs beside a model's first ones.
struct Variation {
  Recipe recipe;
  DataSet data;
  Probe probe;
  Probe::Forks rival_forks;  // Those of a second model on the same inputs.
  bool is_traced = false;    // It gets a verdict on every node, whatever its outputs show.
  std::optional<size_t> own_position;  // Among the case's own data sets, if it is one of them.
};

// Makes a recipe's inputs and runs them on `cpu`. The probe says whether the model took them.
using TryRecipe = std::function<Variation(const Recipe&)>;

}  // namespace parity
