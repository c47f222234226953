#include "graph/proto_names.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <ranges>

#include "graph/row_schema.h"
#include "ops/registry.h"

namespace parity {

std::string domain_of(const std::string& spelling) { return spelling == "ai.onnx" ? "" : spelling; }

std::string qualified_op(const onnx::NodeProto& node) {
  return domain_of(node.domain()).empty() ? node.op_type() : node.domain() + "." + node.op_type();
}

NodeRef node_ref(const onnx::NodeProto& node, int position, const std::string& scope) {
  return {node.name().empty() ? scope + std::to_string(position) : node.name(), qualified_op(node)};
}

Opsets opsets_of(const OpsetImports& imports, Opsets outer) {
  for (const auto& entry : imports) {
    outer[domain_of(entry.domain())] =
        static_cast<int>(std::min<int64_t>(entry.version(), INT_MAX));
  }
  return outer;
}

Opsets opsets_of(const onnx::ModelProto& model) {
  // Opset imports came with IR version 3.
  return opsets_of(model.opset_import(), model.ir_version() < 3 ? Opsets{{"", 1}} : Opsets{});
}

bool is_future_opset(const std::string& domain, int version) {
  const auto& ranges = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  const auto range = ranges.find(domain);
  return range != ranges.end() && version > range->second.second;
}

const onnx::OpSchema* find_schema(const onnx::NodeProto& node, const Opsets& opsets) {
  const auto opset = opsets.find(domain_of(node.domain()));
  if (opset == opsets.end() || is_future_opset(opset->first, opset->second)) return nullptr;
  const auto* schema = onnx::OpSchemaRegistry::Schema(node.op_type(), opset->second, opset->first);
  if (schema == nullptr && traits_of(node).precedes_its_opset) {
    for (int later = opset->second + 1; schema == nullptr && !is_future_opset(opset->first, later);
         ++later)
      schema = onnx::OpSchemaRegistry::Schema(node.op_type(), later, opset->first);
  }
  return schema != nullptr ? schema : find_row_schema(qualified_op(node), opset->second);
}

const OpTraits& traits_of(const onnx::NodeProto& node) { return traits_of(qualified_op(node)); }

const onnx::FunctionProto* find_function(const onnx::ModelProto& model,
                                         const onnx::NodeProto& node) {
  for (const auto& function : model.functions()) {
    if (function.name() == node.op_type() && function.overload() == node.overload() &&
        domain_of(function.domain()) == domain_of(node.domain())) {
      return &function;
    }
  }
  return nullptr;
}

const onnx::AttributeProto* find_attribute(const onnx::NodeProto& node, const std::string& name) {
  for (const auto& attribute : node.attribute()) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

bool is_internal(const onnx::AttributeProto& attribute) {
  return attribute.name().starts_with("__");
}

std::vector<const onnx::GraphProto*> subgraphs_of(const onnx::NodeProto& node) {
  std::vector<const onnx::GraphProto*> graphs;
  for (const auto& attribute : node.attribute()) {
    if (attribute.has_g()) graphs.push_back(&attribute.g());
    for (const auto& graph : attribute.graphs()) graphs.push_back(&graph);
  }
  return graphs;
}

std::set<std::string> initializer_names(const onnx::GraphProto& graph) {
  std::set<std::string> names;
  for (const auto& tensor : graph.initializer()) names.insert(tensor.name());
  for (const auto& tensor : graph.sparse_initializer()) names.insert(tensor.values().name());
  return names;
}

std::set<std::string> names_read_by(const onnx::NodeProto& node) {
  std::set<std::string> names = names_captured_by(node);
  names.insert(node.input().begin(), node.input().end());
  names.erase("");
  return names;
}

std::set<std::string> names_captured_by(const onnx::NodeProto& node) {
  std::set<std::string> names;
  for (const onnx::GraphProto* graph : subgraphs_of(node)) {
    std::set<std::string> outer;
    for (const auto& output : graph->output()) outer.insert(output.name());
    for (const auto& inner : std::views::reverse(graph->node())) {
      for (const auto& output : inner.output()) outer.erase(output);
      outer.merge(names_read_by(inner));
    }
    for (const auto& input : graph->input()) outer.erase(input.name());
    for (const auto& name : initializer_names(*graph)) outer.erase(name);
    names.merge(outer);
  }
  names.erase("");
  return names;
}

std::vector<const onnx::NodeProto*> ancestors(const onnx::GraphProto& graph,
                                              const std::set<std::string>& given,
                                              std::set<std::string>& needed) {
  std::vector<const onnx::NodeProto*> nodes;
  for (const auto& node : std::views::reverse(graph.node())) {
    size_t supplied = 0;
    for (const auto& output : node.output()) {
      if (!given.contains(output)) supplied += needed.erase(output);
    }
    if (supplied == 0) continue;
    nodes.push_back(&node);
    needed.merge(names_read_by(node));
  }
  std::ranges::reverse(nodes);
  return nodes;
}

}  // namespace parity
