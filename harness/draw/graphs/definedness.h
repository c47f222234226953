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

// The part of those rules that holds for a model which someone else wrote: the ones that other
// sizes or values of its inputs can break. `may_be_open` says which nodes they apply to.
bool may_be_open(const Node& node, DType first_input);
void require_one_right_answer(const Node& node, const std::vector<HostValue>& inputs,
                              const HostValue& first_output);

}  // namespace parity
