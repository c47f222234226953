#include "model/traits.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <map>
#include <set>

#include <array>
#include "graph/proto_names.h"
#include "model/part.h"

namespace parity {
namespace {

template <class Predicate>
bool holds(const onnx::ModelProto& model, const onnx::NodeProto& node, const Predicate& predicate) {
  const auto holds_any = [&](const NodeList& nodes) {
    return std::ranges::any_of(nodes,
                               [&](const auto& inner) { return holds(model, inner, predicate); });
  };
  if (const auto* function = find_function(model, node)) return holds_any(function->node());
  return predicate(node) || std::ranges::any_of(subgraphs_of(node), [&](const auto* graph) {
           return holds_any(graph->node());
         });
}

bool computes(const onnx::NodeProto& node) {
  const auto* reduction = find_attribute(node, "reduction");
  return traits_of(node).data == DataFlow::Computed ||
         (reduction != nullptr && reduction->s() != "none");
}

}  // namespace

bool holds_node(const onnx::ModelProto& model, bool (*predicate)(const onnx::NodeProto&)) {
  return std::ranges::any_of(model.graph().node(),
                             [&](const auto& node) { return holds(model, node, predicate); });
}

bool is_product(const std::string& op) {
  static constexpr std::array kMarks{"MatMul", "Gemm", "Conv", "Einsum", "Attention",
                                     "LSTM",   "GRU",  "RNN",  "MoE"};
  return std::ranges::any_of(kMarks,
                             [&](const char* mark) { return op.find(mark) != std::string::npos; });
}

bool computes_floats(const onnx::ModelProto& model, const onnx::NodeProto& node) {
  return holds(model, node, computes);
}

bool only_moves_data(const onnx::ModelProto& model) { return !holds_node(model, computes); }

std::vector<OpUse> ops_sure_to_run(const onnx::ModelProto& model) {
  std::set<std::string> needed;
  for (const auto& output : model.graph().output()) needed.insert(output.name());
  const Opsets opsets = opsets_of(model);
  std::set<OpUse> ops;
  for (const onnx::NodeProto* node : ancestors(model.graph(), {}, needed)) {
    if (find_function(model, *node) != nullptr) continue;
    const onnx::OpSchema* schema = find_schema(*node, opsets);
    ops.insert({qualified_op(*node), schema != nullptr ? schema->since_version() : 0});
  }
  return {ops.begin(), ops.end()};
}

int64_t node_count(const onnx::ModelProto& model) { return model.graph().node_size(); }

std::optional<NodeRef> sole_node(const onnx::ModelProto& model) {
  const NodeList& nodes = model.graph().node();
  std::optional<NodeRef> found;
  for (int i = 0; i < nodes.size(); ++i) {
    if (traits_of(nodes[i]).is_constant && nodes.size() > 1) continue;
    if (found || !subgraphs_of(nodes[i]).empty() || find_function(model, nodes[i]) != nullptr) {
      return std::nullopt;
    }
    found = node_ref(nodes[i], i);
  }
  return found;
}

}  // namespace parity
