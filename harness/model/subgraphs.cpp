#include "model/subgraphs.h"

#include <algorithm>

#include "graph/proto_names.h"

namespace parity {
namespace {

using VisitGraph = std::function<void(onnx::GraphProto&)>;

void for_each_subgraph(google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes,
                       const VisitGraph& visit) {
  for (onnx::NodeProto& node : nodes) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (!attribute.has_g()) continue;
      visit(*attribute.mutable_g());
      for_each_subgraph(*attribute.mutable_g()->mutable_node(), visit);
    }
  }
}

void for_each_subgraph(onnx::ModelProto& model, const VisitGraph& visit) {
  for_each_subgraph(*model.mutable_graph()->mutable_node(), visit);
  for (onnx::FunctionProto& function : *model.mutable_functions())
    for_each_subgraph(*function.mutable_node(), visit);
}

void require_new_names(const onnx::GraphProto& graph, std::set<std::string> outer) {
  for (const std::string& name : names_made_in(graph))
    require<Unfit>(outer.insert(name).second, "a subgraph shadows the name ", name);
  for (const onnx::NodeProto& node : graph.node()) {
    for (const onnx::GraphProto* inner : subgraphs_of(node)) require_new_names(*inner, outer);
  }
}

void forget_shape(onnx::TypeProto& type, bool keeps_scalar) {
  if (type.has_sequence_type())
    forget_shape(*type.mutable_sequence_type()->mutable_elem_type(), false);
  if (type.has_optional_type())
    forget_shape(*type.mutable_optional_type()->mutable_elem_type(), false);
  if (type.has_tensor_type() && (!keeps_scalar || type.tensor_type().shape().dim_size() > 0))
    type.mutable_tensor_type()->clear_shape();
}

}  // namespace

std::set<std::string> names_made_in(const onnx::GraphProto& graph) {
  std::set<std::string> names = initializer_names(graph);
  for (const onnx::ValueInfoProto& port : graph.input()) names.insert(port.name());
  for (const onnx::NodeProto& node : graph.node())
    names.insert(node.output().begin(), node.output().end());
  names.erase("");
  return names;
}

void forget_subgraph_shapes(onnx::ModelProto& model) {
  for_each_subgraph(model, [](onnx::GraphProto& inner) {
    constexpr int kCounterAndCondition = 2;
    for (int i = 0; i < inner.input_size(); ++i) {
      auto& port = *inner.mutable_input(i);
      const auto type = port.type().tensor_type().elem_type();
      if (port.has_type()) {
        forget_shape(*port.mutable_type(),
                     i < kCounterAndCondition &&
                         (type == onnx::TensorProto::INT64 || type == onnx::TensorProto::BOOL));
      }
    }
    for (onnx::ValueInfoProto& port : *inner.mutable_output()) {
      if (port.has_type()) forget_shape(*port.mutable_type(), false);
    }
  });
}

void clear_value_info(onnx::ModelProto& model) {
  model.mutable_graph()->clear_value_info();
  for_each_subgraph(model, [](onnx::GraphProto& inner) { inner.clear_value_info(); });
}

void spell_out_defaults(onnx::ModelProto& model) {
  for (onnx::FunctionProto& function : *model.mutable_functions()) {
    const auto spell_out = [&](auto& holder) {
      for (onnx::NodeProto& node : *holder.mutable_node()) {
        if (node.op_type() != function.name() || node.domain() != function.domain() ||
            node.overload() != function.overload())
          continue;
        for (const onnx::AttributeProto& usual : function.attribute_proto()) {
          if (std::ranges::count(node.attribute(), usual.name(), &onnx::AttributeProto::name) == 0)
            *node.add_attribute() = usual;
        }
      }
    };
    spell_out(*model.mutable_graph());
    std::ranges::for_each(*model.mutable_functions(), spell_out);
    for_each_subgraph(model, spell_out);
    for (const onnx::AttributeProto& usual : function.attribute_proto())
      function.add_attribute(usual.name());
    function.clear_attribute_proto();
  }
}

void require_no_shadowing(const onnx::ModelProto& model) {
  require_new_names(model.graph(), {});
  for (const onnx::FunctionProto& function : model.functions()) {
    onnx::GraphProto body;
    *body.mutable_node() = function.node();
    require_new_names(body, {function.input().begin(), function.input().end()});
  }
}

}  // namespace parity
