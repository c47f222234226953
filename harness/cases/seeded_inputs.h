#pragma once

#include <vector>

#include "cases/recipe.h"

namespace parity {

// A bare model's data sets: those that are given, with seeded values for the inputs that they lack.
// If there is only one, and it lacks some, it is drawn for each of two seeds. One more follows for
// each further mix of the sizes that are chosen.
// It passes over choices whose names the model lacks. Throws UsageError for one that does not fit.
std::vector<DataSet> seeded_data_sets(const Model& model, const InputChoices& choices,
                                      const InputUses& uses = {});

// The size of each free dimension, in the first input that has it.
Dims dims_in(const onnx::GraphProto& graph, const DataSet& data);

// `origin` as the recipe changes it. What was seeded is drawn again, and what was given is resized.
// Nothing is expected of it.
DataSet varied_data_set(const Model& model, const InputChoices& choices, const InputUses& uses,
                        const DataSet& origin, const Recipe& recipe);

// What a seeded input is drawn from unless the user or a recipe says otherwise. Empty for zeros and
// ones.
std::optional<Range> plain_range(const onnx::GraphProto& graph, const onnx::ValueInfoProto& input,
                                 const InputUses& uses);

// Throws UsageError unless each choice fits, and its name belongs to at least one of the models.
void check_choices(const std::vector<Model>& models, const InputChoices& choices);

}  // namespace parity
