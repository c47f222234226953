#pragma once

#include "graph/graph.h"
#include "graph/proto_names.h"

// The types and shapes of a graph's inputs and outputs.
namespace parity {

Port lower_port(const onnx::ValueInfoProto& info);

// `known` describes inputs of the subgraph, and outer values that it reads. Where inference fails,
// the outputs are as they are declared.
std::vector<Port> infer_outputs(const onnx::GraphProto& graph, const onnx::ModelProto& whole,
                                const Opsets& opsets, const std::vector<Port>& known);

}  // namespace parity
