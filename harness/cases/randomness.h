#pragma once

#include <vector>

#include "cases/case.h"

namespace parity {

// One rule for each of the graph's outputs, which says how far random ops reach it.
std::vector<OutputRule> output_rules(const Model& model, const std::vector<DataSet>& data_sets);

}  // namespace parity
