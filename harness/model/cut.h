#pragma once

#include "model/part.h"

// Other models from one model: some of its nodes alone, or all of it with more outputs.
namespace parity {

struct CutInput {
  std::string name;
  HostValue value;
  // It stays an initializer, since a runtime may treat weights differently from fed tensors.
  bool is_constant = false;
};

// The nodes as a model of their own, which any backend can run. `outputs` name the values to
// return, and hold what they should be.
Part cut_out(const Model& whole, const std::vector<const onnx::NodeProto*>& nodes,
             const std::vector<CutInput>& operands, const Feeds& outputs);

// The nodes that lead to these of the part's outputs, with their weights inside the model.
Part leading_to(const Part& whole, const Feeds& outputs);

// The model with these values as further outputs. It shares the weights, so it is not for editing.
Model exposing(const Model& model, const std::vector<onnx::ValueInfoProto>& ports);

// The model with just these of its outputs, in this order.
Model returning(const Model& model, const std::vector<size_t>& positions);

}  // namespace parity
