#include "draw/nodes/assemble.h"

#include <onnx/shape_inference/implementation.h>

#include "graph/tensor_proto.h"
#include "graph/validate.h"

namespace parity {

int64_t ir_version_for(int opset) {
  constexpr std::array kLastOpsets{9, 10, 11, 14, 18, 20, 22, 23, 24, 27};
  return 4 + (std::ranges::lower_bound(kLastOpsets, opset) - kLastOpsets.begin());
}

void encode_setting(const Setting& setting, onnx::AttributeProto& proto) {
  using Proto = onnx::AttributeProto;
  if (const auto* integer = std::get_if<int64_t>(&setting)) {
    proto.set_type(Proto::INT);
    proto.set_i(*integer);
  } else if (const auto* real = std::get_if<double>(&setting)) {
    proto.set_type(Proto::FLOAT);
    proto.set_f(static_cast<float>(*real));
  } else if (const auto* text = std::get_if<std::string>(&setting)) {
    proto.set_type(Proto::STRING);
    proto.set_s(*text);
  } else if (const auto* integers = std::get_if<Ints>(&setting)) {
    proto.set_type(Proto::INTS);
    for (const int64_t item : *integers) proto.add_ints(item);
  } else if (const auto* reals = std::get_if<Floats>(&setting)) {
    proto.set_type(Proto::FLOATS);
    for (const double item : *reals) proto.add_floats(static_cast<float>(item));
  } else {
    proto.set_type(Proto::TENSOR);
    encode_tensor(std::get<HostTensor>(setting), *proto.mutable_t());
  }
}

namespace {

void add_initializer(onnx::GraphProto& graph, const std::string& name, const HostTensor& tensor) {
  onnx::TensorProto& proto = *graph.add_initializer();
  proto.set_name(name);
  encode_tensor(tensor, proto);
}

// Builds the sequence from initializers, in a node that goes before all the others.
void add_constant_sequence(onnx::GraphProto& graph, const std::string& name,
                           const HostValue::Sequence& items) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type("SequenceConstruct");
  node.add_output(name);
  for (const HostValue& item : items) {
    node.add_input(str(name, "_", node.input_size()));
    add_initializer(graph, *node.input().rbegin(), item.tensor());
  }
  auto& nodes = *graph.mutable_node();
  std::rotate(nodes.pointer_begin(), nodes.pointer_end() - 1, nodes.pointer_end());
}

const onnx::ValueInfoProto& inferred(const onnx::GraphProto& graph, const std::string& name) {
  const auto found = std::ranges::find(graph.value_info(), name, &onnx::ValueInfoProto::name);
  require<Unfit>(found != graph.value_info().end(), "inference finds no type for ", name);
  return *found;
}

std::string add_input(Part& drawn, const DrawnInput& input, Random& random,
                      bool has_fixed_parameters) {
  if (input.value.is_nothing()) return "";
  onnx::GraphProto& graph = drawn.graph();
  const std::string name = str("x", graph.input_size() + graph.initializer_size());
  const double constant_share = input.is_parameter ? 0.5 : 0.2;
  const bool may_be_constant = input.value.is_tensor() && graph.input_size() > 0;
  if (may_be_constant &&
      ((input.is_parameter && has_fixed_parameters) || random.chance(constant_share))) {
    add_initializer(graph, name, input.value.tensor());
    return name;
  }
  onnx::ValueInfoProto& port = *graph.add_input();
  port.set_name(name);
  declare(input.value, true, *port.mutable_type());
  // The items of a sequence may differ in rank.
  if (input.value.is_sequence())
    port.mutable_type()
        ->mutable_sequence_type()
        ->mutable_elem_type()
        ->mutable_tensor_type()
        ->clear_shape();
  drawn.feeds.push_back({name, input.value});
  return name;
}

}  // namespace

Part empty_model(int opset) {
  Part part;
  part.proto().set_ir_version(ir_version_for(opset));
  part.proto().add_opset_import()->set_version(opset);
  part.graph().set_name("generated");
  return part;
}

Part model_around(const DrawnNode& node, int opset, Random& random, bool has_fixed_parameters) {
  Part drawn = empty_model(opset);
  onnx::GraphProto& graph = drawn.graph();
  onnx::NodeProto& proto = *graph.add_node();
  const size_t dot = node.op.rfind('.');
  proto.set_op_type(node.op.substr(dot + 1));
  if (dot != std::string::npos) {
    proto.set_domain(node.op.substr(0, dot));
    drawn.import_domain(proto.domain(), 1);
  }
  for (const auto& [type, rank] : node.declared_outputs) {
    onnx::ValueInfoProto& output = *graph.add_value_info();
    output.set_name(str("y0_", graph.value_info_size() - 1));
    auto& tensor = *output.mutable_type()->mutable_tensor_type();
    tensor.set_elem_type(static_cast<int>(type));
    auto& shape = *tensor.mutable_shape();
    while (shape.dim_size() < rank) shape.add_dim();
  }
  for (const DrawnInput& input : node.inputs)
    proto.add_input(add_input(drawn, input, random, has_fixed_parameters));
  for (int64_t i = 0; i < node.output_count; ++i) proto.add_output(str("y0_", i));
  for (const auto& [name, setting] : node.attributes) {
    onnx::AttributeProto& attribute = *proto.add_attribute();
    attribute.set_name(name);
    encode_setting(setting, attribute);
  }
  try {
    onnx::shape_inference::InferShapes(drawn.proto(), onnx::OpSchemaRegistry::Instance(),
                                       onnx::ShapeInferenceOptions(true, 1));
  } catch (const std::exception& error) {
    fail<Unfit>(error.what());
  }
  for (const std::string& name : graph.node(0).output())
    *graph.add_output() = inferred(graph, name);
  graph.clear_value_info();
  validate_model(drawn.proto());
  return drawn;
}

std::string self_contained(const Part& drawn) {
  onnx::ModelProto model = drawn.proto();
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.clear_input();
  for (const auto& [name, value] : drawn.feeds) {
    switch (value.which()) {
      case ValueKind::Nothing:
        fail("an input that is left out is never fed");
      case ValueKind::Map:
        fail("no recipe draws a map");
      case ValueKind::Tensor:
        // A fed value takes the place of a default.
        graph.mutable_initializer()->erase(
            std::remove_if(graph.mutable_initializer()->begin(), graph.mutable_initializer()->end(),
                           [&](const auto& tensor) { return tensor.name() == name; }),
            graph.mutable_initializer()->end());
        add_initializer(graph, name, value.tensor());
        break;
      case ValueKind::Sequence:
        add_constant_sequence(graph, name, value.sequence());
    }
  }
  return model.SerializeAsString();
}

}  // namespace parity
