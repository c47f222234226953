#include "graph/validate.h"

#include <onnx/checker.h>
#include <onnx/defs/schema.h>

#include <algorithm>
#include <unordered_set>

#include "graph/nesting.h"
#include "graph/proto_names.h"
#include "graph/tensor_proto.h"

namespace parity {
namespace {

struct Scope {
  const Scope* outer = nullptr;
  std::unordered_set<std::string> names;

  bool sees(const std::string& name) const {
    return names.contains(name) || (outer != nullptr && outer->sees(name));
  }
};

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

void check_against_schema(const onnx::NodeProto& node, const onnx::OpSchema& schema) {
  // An unknown attribute may be one that a backend knows. It is `unsupported` where none does.
  const bool knows_all = std::ranges::all_of(node.attribute(), [&](const auto& attribute) {
    return schema.attributes().contains(attribute.name()) || is_internal(attribute);
  });
  if (!knows_all || schema.deprecated()) return;
  try {
    schema.Verify(node);
  } catch (const onnx::checker::ValidationError& error) {
    fail<Invalid>(first_line(error.what()));
  }
}

class Validator {
 public:
  Validator(Opsets opsets, std::filesystem::path folder)
      : opsets_(std::move(opsets)), folder_(std::move(folder)) {}

  void check(const onnx::GraphProto& graph, const Scope* outer) {
    Scope scope{outer};
    for (const auto& input : graph.input()) {
      require<Invalid>(scope.names.insert(input.name()).second, "input \"", input.name(),
                       "\" is declared twice");
    }
    for (const auto& name : initializer_names(graph)) scope.names.insert(name);
    std::set<std::string> weights;
    for (const auto& tensor : graph.initializer()) {
      require<Invalid>(weights.insert(tensor.name()).second, "initializer \"", tensor.name(),
                       "\" is declared twice");
      check_tensor(tensor, folder_);
    }
    for (const auto& tensor : graph.sparse_initializer()) check_tensors(tensor);
    check_nodes(graph.node(), scope);
    for (const auto& output : graph.output()) check_output(output.name(), scope);
  }

  void check(const onnx::FunctionProto& function) {
    Scope scope{nullptr, {function.input().begin(), function.input().end()}};
    for (const auto& attribute : function.attribute_proto()) check_tensors(attribute);
    check_nodes(function.node(), scope);
    for (const auto& output : function.output()) check_output(output, scope);
  }

 private:
  static void check_output(const std::string& name, const Scope& scope) {
    require<Invalid>(scope.sees(name), "nothing makes output \"", name, "\"");
  }

  void check_tensors(const onnx::SparseTensorProto& sparse) const {
    check_tensor(sparse.values(), folder_);
    check_tensor(sparse.indices(), folder_);
  }

  void check_tensors(const onnx::AttributeProto& attribute) const {
    if (attribute.has_t()) check_tensor(attribute.t(), folder_);
    if (attribute.has_sparse_tensor()) check_tensors(attribute.sparse_tensor());
    for (const auto& tensor : attribute.tensors()) check_tensor(tensor, folder_);
    for (const auto& tensor : attribute.sparse_tensors()) check_tensors(tensor);
  }

  void check_nodes(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes, Scope& scope) {
    for (int position = 0; position < nodes.size(); ++position) {
      try {
        check_node(nodes[position], scope);
      } catch (Error& error) {
        if (!error.node) error.node = node_ref(nodes[position], position);
        throw;
      }
    }
  }

  void check_node(const onnx::NodeProto& node, Scope& scope) {
    require<Invalid>(opsets_.contains(domain_of(node.domain())),
                     "the model imports no opset for domain \"", node.domain(), "\"");
    for (const auto& name : node.input()) {
      require<Invalid>(name.empty() || scope.sees(name), "no earlier node makes input \"", name,
                       "\": the graph has a cycle, is out of order, or lacks a node");
    }
    if (const auto* schema = find_schema(node, opsets_)) check_against_schema(node, *schema);
    for (const auto& attribute : node.attribute()) check_tensors(attribute);
    for (const onnx::GraphProto* graph : subgraphs_of(node)) check(*graph, &scope);
    for (const auto& name : node.output()) {
      require<Invalid>(name.empty() || scope.names.insert(name).second, "\"", name,
                       "\" is made twice");
    }
  }

  Opsets opsets_;
  std::filesystem::path folder_;
};

}  // namespace

void validate_model(const onnx::ModelProto& model, const std::filesystem::path& folder) {
  require<Invalid>(model.has_graph(), "the model has no graph");
  require<Invalid>(model.graph().output_size() > 0, "the model has no outputs");
  check_nesting(model);
  const Opsets opsets = opsets_of(model);
  Validator(opsets, folder).check(model.graph(), nullptr);
  for (const auto& function : model.functions()) {
    Validator(opsets_of(function.opset_import(), opsets), folder).check(function);
  }
}

}  // namespace parity
