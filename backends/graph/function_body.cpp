#include "graph/function_body.h"

#include <onnx/defs/schema.h>

namespace parity {
namespace {

using Arguments = std::map<std::string, const onnx::AttributeProto*>;

void bind_attributes(onnx::GraphProto& graph, const Arguments& arguments) {
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    google::protobuf::RepeatedPtrField<onnx::AttributeProto> bound;
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g()) bind_attributes(*attribute.mutable_g(), arguments);
        bound.Add(std::move(attribute));
      } else if (const auto given = arguments.find(attribute.ref_attr_name());
                 given != arguments.end()) {
        *bound.Add() = *given->second;
        bound.rbegin()->set_name(attribute.name());
      }
    }
    node.mutable_attribute()->Swap(&bound);
  }
}

// The function may use the same name for a value of its own.
std::string as_seen_inside(const std::string& name) { return "caller::" + name; }

void rename_captures(onnx::GraphProto& graph, const std::set<std::string>& captured) {
  const auto rename = [&](std::string& name) {
    if (captured.contains(name)) name = as_seen_inside(name);
  };
  for (onnx::ValueInfoProto& output : *graph.mutable_output()) rename(*output.mutable_name());
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    std::ranges::for_each(*node.mutable_input(), rename);
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) rename_captures(*attribute.mutable_g(), captured);
    }
  }
}

FunctionBody bind_call(const onnx::FunctionProto& function, const onnx::NodeProto& call,
                       const Opsets& opsets, Arguments arguments) {
  require<Invalid>(
      call.input_size() <= function.input_size() && call.output_size() <= function.output_size(),
      "the call has more inputs or outputs than its function");
  const std::set<std::string> captured = names_captured_by(call);
  auto given = call.attribute();
  for (onnx::AttributeProto& attribute : given) {
    if (attribute.has_g()) rename_captures(*attribute.mutable_g(), captured);
    arguments[attribute.name()] = &attribute;
  }

  FunctionBody body{.opsets = opsets_of(function.opset_import(), opsets)};
  *body.graph.mutable_node() = function.node();
  bind_attributes(body.graph, arguments);
  for (const auto& name : function.input()) body.graph.add_input()->set_name(name);
  for (const auto& name : captured) body.graph.add_input()->set_name(as_seen_inside(name));
  for (int i = 0; i < call.output_size(); ++i) {
    body.graph.add_output()->set_name(call.output(i).empty() ? "" : function.output(i));
  }
  return body;
}

onnx::TypeProto type_of(const Value& value) {
  onnx::TypeProto type;
  switch (value.which()) {
    case ValueKind::Nothing:
    case ValueKind::Sequence:
    case ValueKind::Map:
      break;
    case ValueKind::Tensor:
      auto& tensor = *type.mutable_tensor_type();
      tensor.set_elem_type(static_cast<int>(value.tensor().type()));
      auto& shape = *tensor.mutable_shape();
      // The rank alone, so that one body serves every size.
      for (int64_t axis = 0; axis < value.tensor().rank(); ++axis) shape.add_dim();
  }
  return type;
}

}  // namespace

bool has_function_body(const onnx::OpSchema& schema) {
  return schema.HasFunction() || schema.HasContextDependentFunction();
}

FunctionBody instantiate(const onnx::FunctionProto& function, const onnx::NodeProto& call,
                         const Opsets& opsets) {
  Arguments defaults;
  for (const auto& attribute : function.attribute_proto()) defaults[attribute.name()] = &attribute;
  for (const auto& attribute : call.attribute()) {
    require<Unsupported>(is_internal(attribute) || defaults.contains(attribute.name()) ||
                             std::ranges::count(function.attribute(), attribute.name()) > 0,
                         "attribute ", attribute.name(), " is not supported");
  }
  return bind_call(function, call, opsets, defaults);
}

FunctionBody instantiate(const onnx::OpSchema& schema, const onnx::NodeProto& call,
                         const Opsets& opsets, const Values& inputs) {
  Arguments defaults;
  for (const auto& [name, attribute] : schema.attributes()) {
    if (attribute.default_value.has_type()) defaults[name] = &attribute.default_value;
  }
  for (const auto& attribute : call.attribute()) {
    require<Unsupported>(is_internal(attribute) || schema.attributes().contains(attribute.name()),
                         "attribute ", attribute.name(), " is not supported");
  }

  const int opset = opsets.at(schema.domain());
  if (!schema.HasContextDependentFunction()) {
    const onnx::FunctionProto* function = schema.GetFunction(opset);
    // Some bodies are written only for a later opset than their op's.
    if (function == nullptr) function = schema.GetFunction();
    return bind_call(*function, call, opsets, defaults);
  }
  std::vector<onnx::TypeProto> types;
  for (const Value& input : inputs) types.push_back(type_of(input));
  onnx::FunctionProto function;
  const int version = std::max(opset, schema.context_dependent_function_opset_versions().front());
  require<Unsupported>(schema.BuildContextDependentFunction(
                           onnx::FunctionBodyBuildContextImpl(call, types), function, version),
                       "ONNX has no function body for these inputs and attributes");
  return bind_call(function, call, opsets, defaults);
}

DifferentiatedPart differentiated_part(const onnx::GraphProto& graph,
                                       const onnx::NodeProto& gradient) {
  DifferentiatedPart part;
  std::set<std::string> given;
  for (const char* list : {"xs", "zs"}) {
    const onnx::AttributeProto* names = find_attribute(gradient, list);
    for (int i = 0; names != nullptr && i < names->strings_size(); ++i) {
      require<Invalid>(given.insert(names->strings(i)).second, "xs and zs repeat \"",
                       names->strings(i), "\"");
      part.inputs.push_back(names->strings(i));
    }
  }
  require<Invalid>(std::ssize(part.inputs) == gradient.input_size(), "xs and zs name ",
                   part.inputs.size(), " values, and the node has ", gradient.input_size());
  const onnx::AttributeProto* y = find_attribute(gradient, "y");
  require<Invalid>(y != nullptr, "attribute y is missing");
  part.output = y->s();

  std::set<std::string> needed{part.output};
  part.nodes = ancestors(graph, given, needed);
  require<Invalid>(std::ranges::count(part.nodes, &gradient) == 0,
                   "y depends on this node's own output");
  for (const std::string& name : needed) {
    if (!given.contains(name)) part.inputs.push_back(name);
  }
  return part;
}

}  // namespace parity
