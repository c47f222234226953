#pragma once

#include "core/backend.h"
#include "judge/elements/compare.h"

namespace parity {

// Finds the elements that a model's random ops cannot change, as when their noise is multiplied by
// zero or joined to other data, and makes the rules compare those. In doubt it changes nothing.
void find_certain_elements(const Model& model, const Feeds& feeds, std::vector<OutputRule>& rules);

}  // namespace parity
