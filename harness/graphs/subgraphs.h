#pragma once

#include "graphs/draft.h"

// ONNX's checker lets a subgraph say false things, which an edit of the outer graph easily leaves.
namespace parity {

// Its inputs and initializers, and what its own nodes make.
std::set<std::string> names_made_in(const onnx::GraphProto& graph);

// Leaves the types of the subgraphs' ports, for inference to give them shapes again. Scalars stay
// scalars, as a loop's counter must.
void forget_subgraph_shapes(onnx::GraphProto& graph);
// Takes out what inference says of values that are no ports, in subgraphs too.
void clear_value_info(onnx::GraphProto& graph);

// Throws Unfit if a subgraph gives a name that an enclosing graph gives too.
void require_no_shadowing(const onnx::GraphProto& graph, std::set<std::string> outer = {});

}  // namespace parity
