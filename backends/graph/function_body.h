#pragma once

#include <onnx/onnx_pb.h>

#include <vector>

#include "core/tensor.h"
#include "graph/proto_names.h"

// Turning a function and one call of it into an ordinary graph.
namespace parity {

struct FunctionBody {
  onnx::GraphProto graph;
  Opsets opsets;
};

bool has_function_body(const onnx::OpSchema& schema);

// The call's attributes replace the references to them. An output that the call leaves out has an
// empty name. After the function's own inputs come those of names_captured_by(call).
FunctionBody instantiate(const onnx::FunctionProto& function, const onnx::NodeProto& call,
                         const Opsets& opsets);
// libonnx's body for an op, which may depend on the types of its inputs.
FunctionBody instantiate(const onnx::OpSchema& schema, const onnx::NodeProto& call,
                         const Opsets& opsets, const Values& inputs);

// The part of a graph that one of its Gradient nodes differentiates.
struct DifferentiatedPart {
  std::vector<std::string> inputs;  // xs, zs, and then whatever else the nodes read.
  std::vector<const onnx::NodeProto*> nodes;
  std::string output;
};
DifferentiatedPart differentiated_part(const onnx::GraphProto& graph,
                                       const onnx::NodeProto& gradient);

}  // namespace parity
