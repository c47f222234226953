#include "graph/ports.h"

#include <onnx/shape_inference/implementation.h>

#include <algorithm>

namespace parity {
namespace {

void declare(const Port& port, onnx::GraphProto& graph) {
  const auto own =
      std::ranges::find(*graph.mutable_input(), port.name, &onnx::ValueInfoProto::name);
  onnx::ValueInfoProto& input = own != graph.mutable_input()->end() ? *own : *graph.add_input();
  input.Clear();
  input.set_name(port.name);
  auto& tensor = *input.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int>(port.type.value()));
  auto& shape = *tensor.mutable_shape();
  for (const int64_t size : port.shape) shape.add_dim()->set_dim_value(size);
}

std::vector<Port> outputs_of(const onnx::GraphProto& graph) {
  std::vector<Port> outputs;
  for (const auto& output : graph.output()) {
    // Inference passes over an output that is an input too.
    const auto input = std::ranges::find(graph.input(), output.name(), &onnx::ValueInfoProto::name);
    outputs.push_back(
        lower_port(input != graph.input().end() && input->has_type() ? *input : output));
  }
  return outputs;
}

}  // namespace

Port lower_port(const onnx::ValueInfoProto& info) {
  Port port{info.name()};
  const auto& tensor = info.type().tensor_type();
  if (tensor.elem_type() != 0) port.type = dtype_from_onnx(tensor.elem_type());
  for (const auto& dim : tensor.shape().dim()) {
    port.shape.push_back(dim.has_dim_value() ? dim.dim_value() : -1);
  }
  return port;
}

std::vector<Port> infer_outputs(const onnx::GraphProto& graph, const onnx::ModelProto& whole,
                                const Opsets& opsets, const std::vector<Port>& known) {
  onnx::ModelProto model;
  model.set_ir_version(onnx::IR_VERSION);
  for (const auto& [domain, version] : opsets) {
    auto& entry = *model.add_opset_import();
    entry.set_domain(domain);
    entry.set_version(version);
  }
  *model.mutable_functions() = whole.functions();
  *model.mutable_graph() = graph;
  for (const Port& port : known) declare(port, *model.mutable_graph());
  try {
    onnx::shape_inference::InferShapes(model);
  } catch (const std::runtime_error&) {
    return outputs_of(graph);
  }
  return outputs_of(model.graph());
}

}  // namespace parity
