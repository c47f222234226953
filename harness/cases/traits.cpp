#include "cases/traits.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <map>
#include <set>

#include "graph/proto_names.h"

namespace parity {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

// Backends may round to a 16-bit type after every node or only at the end, and both are right.
constexpr double kNarrowUlpsOfTypicalSize = 16;

template <class Predicate>
bool holds(const onnx::ModelProto& model, const onnx::NodeProto& node, const Predicate& predicate) {
  const auto holds_any = [&](const Nodes& nodes) {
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

// For work in the ONNX type with this number. 0 unless that is a 16-bit float.
double share_in(int64_t number) {
  for (const DType type : {DType::Float16, DType::BFloat16}) {
    if (number == static_cast<int>(type))
      return kNarrowUlpsOfTypicalSize * unit_in_last_place(1, type);
  }
  return 0;
}

}  // namespace

bool holds_node(const onnx::ModelProto& model, bool (*predicate)(const onnx::NodeProto&)) {
  return std::ranges::any_of(model.graph().node(),
                             [&](const auto& node) { return holds(model, node, predicate); });
}

bool only_moves_data(const onnx::ModelProto& model) { return !holds_node(model, computes); }

// A 16-bit input or weight that is only moved and widened rounds nothing.
double share_of_size_for(const onnx::ModelProto& model, WorkingPrecision precision) {
  const onnx::GraphProto& graph = model.graph();
  std::map<std::string, double> shares;
  for (const auto& input : graph.input())
    shares[input.name()] = share_in(input.type().tensor_type().elem_type());
  for (const auto& tensor : graph.initializer())
    shares[tensor.name()] = share_in(tensor.data_type());

  const DType claimed = precision == WorkingPrecision::BF16 ? DType::BFloat16 : DType::Float16;
  double share = precision == WorkingPrecision::F32 ? kShareOfTypicalSize
                                                    : share_in(static_cast<int>(claimed));
  for (const auto& node : graph.node()) {
    double read = 0;
    for (const std::string& name : names_read_by(node)) read = std::max(read, shares[name]);
    if (const auto* value = find_attribute(node, "value")) read = share_in(value->t().data_type());
    if (const auto* to = find_attribute(node, "to")) {
      share = std::max(share, share_in(to->i()));
    } else if (node.input_size() == 2 && traits_of(node).type_inputs.contains(1)) {
      share = std::max(share, shares[node.input(1)]);
    } else if (holds(model, node, computes)) {
      share = std::max(share, read);
    } else {
      for (const std::string& name : node.output()) shares[name] = read;
    }
  }
  return share;
}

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
  const Nodes& nodes = model.graph().node();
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
