#include "graph/nesting.h"

#include <algorithm>
#include <map>
#include <optional>

#include "graph/proto_names.h"

namespace parity {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

// Of some nodes, with all that lies inside them.
struct Extent {
  int64_t nodes = 0;
  int depth = 0;
};

void check_depth(int depth) {
  require<Invalid>(depth <= kMaxGraphDepth, "subgraphs and functions nest past the limit of ",
                   kMaxGraphDepth);
}

class Measure {
 public:
  explicit Measure(const onnx::ModelProto& model) : model_(model) {}

  // `depth` levels lie above the nodes. The last `subgraph_depth` of them are subgraphs.
  Extent of(const Nodes& nodes, int depth, int subgraph_depth) {
    require<Invalid>(subgraph_depth <= kMaxSubgraphDepth, "subgraphs nest past the limit of ",
                     kMaxSubgraphDepth);
    check_depth(depth);
    Extent whole{nodes.size()};
    const auto add = [&](const Extent& inner) {
      whole = {whole.nodes + inner.nodes, std::max(whole.depth, inner.depth + 1)};
    };
    for (const onnx::NodeProto& node : nodes) {
      for (const auto* graph : subgraphs_of(node)) {
        add(of(graph->node(), depth + 1, subgraph_depth + 1));
      }
      if (const auto* function = find_function(model_, node)) add(of(*function, depth + 1));
    }
    check_depth(depth + whole.depth);
    require<Invalid>(whole.nodes <= kMaxNodes, "with its functions expanded, it is past the limit",
                     " of ", kMaxNodes, " nodes");
    return whole;
  }

  Extent of(const onnx::FunctionProto& function, int depth) {
    const auto [entry, is_new] = functions_.try_emplace(&function);
    if (is_new) entry->second = of(function.node(), depth, 0);
    require<Invalid>(entry->second.has_value(), "function ", function.name(),
                     " is recursive: its calls form a cycle");
    return *entry->second;
  }

 private:
  const onnx::ModelProto& model_;
  // Empty while a function's own body is being measured.
  std::map<const onnx::FunctionProto*, std::optional<Extent>> functions_;
};

}  // namespace

void check_nesting(const onnx::ModelProto& model) {
  Measure measure(model);
  measure.of(model.graph().node(), 0, 0);
  for (const auto& function : model.functions()) measure.of(function, 1);
}

}  // namespace parity
