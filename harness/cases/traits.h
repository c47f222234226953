#pragma once

#include <vector>

#include "cases/case.h"

// What follows from the ops that a model holds.
namespace parity {

// Whether no float in the model is the result of arithmetic.
bool only_moves_data(const onnx::ModelProto& model);

// One rule for each of the graph's outputs, which says how far random ops reach it.
std::vector<OutputRule> output_rules(const Model& model, const std::vector<DataSet>& data_sets);

}  // namespace parity
