#pragma once

#include <vector>

#include "core/backend.h"
#include "judge/elements/compare.h"

namespace parity {

// One rule for each of the graph's outputs, which says how far random ops reach it. `training` gets
// the first Dropout and the first BatchNormalization that are in training mode.
std::vector<OutputRule> output_rules(const Model& model, const Feeds& feeds,
                                     std::vector<NodeRef>* training = nullptr);

}  // namespace parity
