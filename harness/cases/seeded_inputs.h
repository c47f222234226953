#pragma once

#include <vector>

#include "cases/case.h"

namespace parity {

// Inputs for a bare model: one data set for each of two seeds, or one if nothing is left to draw.
// It passes over choices whose names the model lacks. Throws UsageError for one that does not fit.
std::vector<DataSet> seeded_data_sets(const Model& model, const InputChoices& choices);

// Throws UsageError unless each choice fits, and its name belongs to at least one of the models.
void check_choices(const std::vector<Model>& models, const InputChoices& choices);

}  // namespace parity
