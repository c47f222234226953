#pragma once

#include <vector>

#include "cases/case.h"

namespace parity {

// A bare model's data sets: those that are given, with seeded values for the inputs that they lack.
// If there is only one, and it lacks some, it is drawn for each of two seeds.
// It passes over choices whose names the model lacks. Throws UsageError for one that does not fit.
std::vector<DataSet> seeded_data_sets(const Model& model, const InputChoices& choices);

// Throws UsageError unless each choice fits, and its name belongs to at least one of the models.
void check_choices(const std::vector<Model>& models, const InputChoices& choices);

}  // namespace parity
