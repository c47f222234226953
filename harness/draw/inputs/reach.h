#pragma once

#include "draw/inputs/values.h"
#include "report/tried.h"

namespace parity {

// What some sets of inputs have together brought into play. `graph` is that of their probes.
Reach reach_of(const Graph& graph, const InputUses& uses,
               const std::vector<const Variation*>& sets);

}  // namespace parity
