#pragma once

#include <string>
#include <unordered_map>

#include "core/tensor.h"
#include "graph/graph.h"

namespace parity {

// The values of one running graph.
struct Frame {
  const Frame* outer = nullptr;
  std::unordered_map<std::string, Value> values;

  // Nothing for the empty name.
  Value find(const std::string& name) const;
};

// A running node, and the control flow or function call that it runs inside.
struct Site {
  const Node& node;
  const Frame& frame;
  const Site* outer;

  bool reaches_output() const {
    return node.reaches_output && (outer == nullptr || outer->reaches_output());
  }
  // The nearest node that the model itself holds.
  const Node& model_node() const { return node.is_in_model ? node : outer->model_node(); }
};

// Gives the outputs of a node that the interpreter cannot run. Diagnosis has one, to see past such
// a node. No backend does.
using StandIn = std::function<std::vector<HostValue>(const Site&)>;

// Sees every value of a run, those in subgraphs and function bodies too, and may replace it.
class Observer {
 public:
  virtual ~Observer() = default;

  // A fed input or an initializer.
  virtual void on_source(const std::string& /*name*/, Value& /*value*/) {}
  virtual void before_node(const Site& /*site*/, const Values& /*inputs*/) {}
  // The outputs are already rounded to their types. Control flow and function calls come after
  // the nodes inside them.
  virtual void after_node(const Site& /*site*/, const Values& /*inputs*/, Values& /*outputs*/) {}
};

}  // namespace parity
