#pragma once

#include "graph/graph.h"

namespace parity {

// Throws Invalid unless the node's schema allows these types, each alone and together.
void check_input_types(const Node& node, const Values& inputs);

}  // namespace parity
