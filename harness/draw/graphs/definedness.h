#pragma once

#include <vector>

#include "graph/graph.h"

// Runtimes may differ where the spec is silent, so a drawn graph must keep clear of such places.
// Both of these throw Unfit.
namespace parity {

// Before the node runs. It also refuses what would take much memory.
void require_defined_inputs(const Node& node, const std::vector<HostValue>& inputs);
void require_defined_outputs(const Node& node, const std::vector<HostValue>& inputs,
                             const std::vector<HostValue>& outputs);

}  // namespace parity
