#pragma once

#include "model/part.h"

// ONNX's checker lets a subgraph say false things, which an edit of the outer graph easily leaves.
namespace parity {

// Its inputs and initializers, and what its own nodes make.
std::set<std::string> names_made_in(const onnx::GraphProto& graph);

// Leaves the types of the subgraphs' ports, in functions too, for inference to give them shapes
// again. A loop's counter and condition stay scalars.
void forget_subgraph_shapes(onnx::ModelProto& model);
// Takes out what inference says of values that are no ports, in subgraphs too.
void clear_value_info(onnx::ModelProto& model);

// Gives each call of a function the attributes for which it relied on a default.
void spell_out_defaults(onnx::ModelProto& model);

// Throws Unfit if a subgraph gives a name that an enclosing graph or function gives too.
void require_no_shadowing(const onnx::ModelProto& model);

}  // namespace parity
