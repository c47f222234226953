#pragma once

#include <optional>
#include <vector>

#include "graph/workspaces.h"

namespace parity {

// Keeps constants and the host's arithmetic on shapes from one run of a main graph to the next.
// They are most of the nodes that exporters write, and no work of the backend's.
class KnownResults {
 public:
  struct Result {
    Values outputs;
    Workspaces::Work work;
  };

  explicit KnownResults(const Graph& graph) : graph_(&graph) {}

  // Null unless the node last ran on these very tensors, or read just a shape that is still so.
  const Result* find(const Node& node, const Values& inputs) const;
  // `inputs` are as the node was given them, before any was moved to its workspace.
  void keep(const Node& node, Values inputs, Result result);

 private:
  struct Entry {
    Values inputs;
    Shape read_shape;
    Result result;
  };

  size_t position_of(const Node& node) const { return &node - graph_->nodes.data(); }

  const Graph* graph_;
  std::vector<std::optional<Entry>> entries_;  // One for each node, once any is kept.
};

}  // namespace parity
