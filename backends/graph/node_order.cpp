#include "graph/node_order.h"

#include <algorithm>
#include <queue>
#include <unordered_map>

#include "graph/proto_names.h"

namespace parity {
namespace {

using NodeList = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

// The earliest node that is ready goes next, so a graph that is in order stays as it is.
std::vector<int> order_of(const NodeList& nodes) {
  std::unordered_map<std::string_view, int> makers;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].output()) makers.emplace(name, i);
  }
  std::vector<std::vector<int>> readers(nodes.size());
  std::vector<int> awaited(nodes.size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : names_read_by(nodes[i])) {
      const auto maker = makers.find(name);
      if (maker == makers.end()) continue;
      readers[maker->second].push_back(i);
      ++awaited[i];
    }
    if (awaited[i] == 0) ready.push(i);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const int reader : readers[order.back()]) {
      if (--awaited[reader] == 0) ready.push(reader);
    }
  }
  for (int i = 0; i < nodes.size(); ++i) {
    if (awaited[i] > 0) order.push_back(i);
  }
  return order;
}

bool put_in_order(NodeList& nodes) {
  bool has_moved = false;
  for (onnx::NodeProto& node : nodes) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) has_moved |= put_in_order(*attribute.mutable_g()->mutable_node());
    }
  }
  const std::vector<int> order = order_of(nodes);
  if (std::ranges::is_sorted(order)) return has_moved;
  NodeList sorted;
  for (const int position : order) {
    if (nodes[position].name().empty()) nodes[position].set_name(std::to_string(position));
    sorted.Add(std::move(nodes[position]));
  }
  nodes.Swap(&sorted);
  return true;
}

}  // namespace

bool put_nodes_in_order(onnx::ModelProto& model) {
  bool has_moved = model.has_graph() && put_in_order(*model.mutable_graph()->mutable_node());
  for (onnx::FunctionProto& function : *model.mutable_functions())
    has_moved |= put_in_order(*function.mutable_node());
  return has_moved;
}

}  // namespace parity
