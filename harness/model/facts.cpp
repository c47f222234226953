#include "model/facts.h"

#include <map>
#include <set>

#include "core/suggestion.h"
#include "files/files.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

const std::map<int64_t, std::string>& type_names() {
  static const auto names = [] {
    std::map<int64_t, std::string> all{{onnx::TensorProto::COMPLEX64, "complex64"},
                                       {onnx::TensorProto::COMPLEX128, "complex128"}};
    for (const DType type : all_dtypes()) all[static_cast<int>(type)] = name_of(type);
    return all;
  }();
  return names;
}

class FactFinder {
 public:
  explicit FactFinder(const onnx::ModelProto& model) : model_(model) { add(model.graph()); }

  std::set<std::string> ops;
  std::set<std::string> types;

 private:
  void add_type(int64_t number) {
    if (const auto found = type_names().find(number); found != type_names().end())
      types.insert(found->second);
  }

  void add(const onnx::TypeProto& type) {
    if (type.has_tensor_type()) add_type(type.tensor_type().elem_type());
    if (type.has_sequence_type()) add(type.sequence_type().elem_type());
    if (type.has_optional_type()) add(type.optional_type().elem_type());
    if (!type.has_map_type()) return;
    add_type(type.map_type().key_type());
    add(type.map_type().value_type());
  }

  void add(const onnx::GraphProto& graph) {
    for (const auto& port : graph.input()) add(port.type());
    for (const auto& port : graph.output()) add(port.type());
    for (const auto& weight : graph.initializer()) add_type(weight.data_type());
    for (const auto& weight : graph.sparse_initializer()) add_type(weight.values().data_type());
    for (const auto& node : graph.node()) add(node);
  }

  void add(const onnx::NodeProto& node) {
    for (const auto& attribute : node.attribute()) {
      if (attribute.has_t()) add_type(attribute.t().data_type());
      if (attribute.name() == "to") add_type(attribute.i());
    }
    for (const onnx::GraphProto* graph : subgraphs_of(node)) add(*graph);
    const onnx::FunctionProto* function = find_function(model_, node);
    if (function == nullptr) {
      ops.insert(qualified_op(node));
    } else if (entered_.insert(function).second) {
      for (const auto& inner : function->node()) add(inner);
    }
  }

  const onnx::ModelProto& model_;
  std::set<const onnx::FunctionProto*> entered_;
};

}  // namespace

ModelFacts facts_of(const onnx::ModelProto& model) {
  const FactFinder found(model);
  return {{found.ops.begin(), found.ops.end()},
          {found.types.begin(), found.types.end()},
          opsets_of(model)[""]};
}

std::vector<std::string> element_type_names() {
  std::vector<std::string> names;
  for (const auto& [number, known] : type_names()) names.push_back(known);
  return names;
}

void check_type_name(const std::string& name) {
  const std::vector<std::string> names = element_type_names();
  std::vector<std::string> sorted = names;
  std::ranges::sort(sorted);
  require<UsageError>(std::ranges::count(names, name) > 0, "\"", name, "\" is not a type",
                      did_you_mean(name, names, "."), " There are: ", joined(sorted, ", "));
}

}  // namespace parity
