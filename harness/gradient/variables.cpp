#include "gradient/variables.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <map>

#include "graph/proto_names.h"
#include "graph/tensor_proto.h"

namespace parity {
namespace {

// Each name that something may be differentiated through, with the op inputs that it feeds.
using Uses = std::map<std::string, std::vector<OpInput>>;

void collect_uses(const onnx::GraphProto& graph, const Opsets& opsets, Uses& uses) {
  for (const auto& output : graph.output()) uses[output.name()];
  for (const auto& node : graph.node()) {
    const onnx::OpSchema* schema = find_schema(node, opsets);
    for (int i = 0; i < node.input_size(); ++i) {
      if (schema == nullptr || schema->inputs().empty()) {
        uses[node.input(i)];
        continue;
      }
      // The last formal input may be variadic.
      const auto& formal = schema->inputs()[std::min<size_t>(i, schema->inputs().size() - 1)];
      if (formal.GetDifferentiationCategory() != onnx::OpSchema::NonDifferentiable) {
        uses[node.input(i)].push_back({qualified_op(node), formal.GetName()});
      }
    }
    for (const onnx::GraphProto* inner : subgraphs_of(node)) collect_uses(*inner, opsets, uses);
  }
}

bool holds_floats(const HostValue& value) {
  bool found = false;
  value.for_each_tensor([&](const HostTensor& x) { found |= is_float(x.type()) && x.size() > 0; });
  return found;
}

}  // namespace

std::vector<Variable> find_variables(const Model& model, const Feeds& feeds) {
  const onnx::GraphProto& graph = model.proto->graph();
  Uses uses;
  collect_uses(graph, opsets_of(*model.proto), uses);

  std::vector<Variable> variables;
  const auto consider = [&](const std::string& name, const HostValue& value) {
    auto entry = uses.extract(name);
    if (entry && holds_floats(value)) variables.push_back({name, value, std::move(entry.mapped())});
  };
  for (const auto& [name, value] : feeds) consider(name, value);
  for (const auto& [name, tensor] : decode_initializers(graph, model.folder, model.proto))
    consider(name, tensor);
  return variables;
}

}  // namespace parity
