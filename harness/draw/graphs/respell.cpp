#include "draw/graphs/respell.h"

#include <onnx/defs/schema.h>

#include "graph/proto_names.h"

namespace parity {
namespace {

int input_named(const onnx::OpSchema& schema, const std::string& name) {
  // Pad's attribute was renamed when it became an input.
  const std::string own = schema.Name() == "Pad" && name == "value" ? "constant_value" : name;
  const auto found =
      std::ranges::find(schema.inputs(), own, &onnx::OpSchema::FormalParameter::GetName);
  return found == schema.inputs().end() ? -1 : static_cast<int>(found - schema.inputs().begin());
}

void attributes_to_inputs(Part& draft, onnx::NodeProto& node, const onnx::OpSchema& schema) {
  const auto attributes = node.attribute();
  for (const onnx::AttributeProto& attribute : attributes) {
    if (schema.attributes().contains(attribute.name())) continue;
    const int position = input_named(schema, attribute.name());
    const bool is_list = attribute.type() == onnx::AttributeProto::INTS;
    require<Unfit>(position > 0 && (is_list || attribute.has_f()), "no input takes the attribute");
    while (node.input_size() <= position) node.add_input("");
    node.set_input(
        position,
        draft.add_constant(
            is_list ? int64_list({attribute.ints().begin(), attribute.ints().end()})
                    : tensor_of(draft.tensor(node.input(0)).type(), {}, {attribute.f()})));
    remove_attribute(node, attribute.name());
  }
}

void inputs_to_attributes(Part& draft, onnx::NodeProto& node, const onnx::OpSchema& from,
                          const onnx::OpSchema& to) {
  for (const auto& [name, attribute] : std::map(to.attributes().begin(), to.attributes().end())) {
    const int position = input_named(from, name);
    if (position < to.max_input() || position >= node.input_size() || node.input(position).empty())
      continue;
    const HostTensor& value = draft.tensor(node.input(position));
    require<Unfit>(value.size() > 0, "the spec does not say what an empty ", name, " means");
    const bool is_list = attribute.type == onnx::AttributeProto::INTS;
    set_attribute(node, name,
                  is_list ? Setting(value.values<int64_t>()) : Setting(value.at(0).as<double>()));
    node.set_input(position, "");
  }
  while (node.input_size() > 1 && node.input().rbegin()->empty())
    node.mutable_input()->RemoveLast();
}

}  // namespace

void respell(Part& draft, int opset) {
  const int old_opset = draft.opset();
  if (old_opset == opset) return;
  for (onnx::NodeProto& node : *draft.graph().mutable_node()) {
    if (!domain_of(node.domain()).empty()) continue;
    const onnx::OpSchema* from = onnx::OpSchemaRegistry::Schema(node.op_type(), old_opset);
    const onnx::OpSchema* to = onnx::OpSchemaRegistry::Schema(node.op_type(), opset);
    require<Unfit>(from != nullptr && to != nullptr, "opset ", opset, " has no ", node.op_type());
    if (from == to) continue;
    inputs_to_attributes(draft, node, *from, *to);
    attributes_to_inputs(draft, node, *to);
  }
  const auto move_over = [&](OpsetImports& imports) {
    for (onnx::OperatorSetIdProto& entry : imports) {
      if (domain_of(entry.domain()).empty()) entry.set_version(opset);
    }
  };
  move_over(*draft.proto().mutable_opset_import());
  for (auto& function : *draft.proto().mutable_functions())
    move_over(*function.mutable_opset_import());
  draft.proto().set_ir_version(std::max(draft.proto().ir_version(), ir_version_for(opset)));
}

}  // namespace parity
