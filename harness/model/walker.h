#pragma once

#include <unordered_map>
#include <unordered_set>

#include "graph/interpreter.h"
#include "imitation/imitation.h"
#include "model/cut.h"

namespace parity {

// Some nodes of one walker's graph, in order.
using Nodes = std::vector<const Node*>;

struct WalkSetup {
  // Runs each node that `cpu` cannot, as a model of its own.
  std::function<Backend&()> helper;
  Imitation imitation;
};

// A model on `cpu`, whose values can be seen and replaced as they are made, and how the nodes of
// its main graph are wired.
class Walker {
 public:
  using AfterNode = std::function<void(const Site&, const Values& inputs, Values& outputs)>;
  using IsGiven = std::function<bool(const std::string&)>;

  // The part's feeds show which names are fed. Throws Unsupported if an op has nobody to run it.
  explicit Walker(const Part& part, WalkSetup setup = {});

  HostValues walk(const Feeds& feeds, Observer& observer);
  HostValues walk(const Feeds& feeds, const AfterNode& after_node = {});

  const Model& model() const { return model_; }
  const Graph& graph() const { return interpreter_->graph(); }
  const Imitation& imitation() const { return setup_.imitation; }
  // The initializers that no feed replaces.
  const std::unordered_map<std::string, HostTensor>& weights() const { return weights_; }

  // Null for an input or an initializer.
  const Node* maker(const std::string& tensor) const;
  const Nodes& readers(const std::string& tensor) const;
  // What the node reads, itself or in its subgraphs, and the part of that which is no constant.
  const Names& names_read(const Node& node) const { return reads_of(node).all; }
  const Names& variables_of(const Node& node) const { return reads_of(node).variables; }
  // Whether it depends on the inputs, or is an output.
  bool is_variable(const std::string& tensor) const { return variables_.contains(tensor); }
  bool is_output(const std::string& tensor) const { return outputs_.contains(tensor); }

  // The node and those before it, as far back as the given tensors and the sources.
  Nodes nodes_behind(const Node& last, const IsGiven& is_given) const;
  // What the nodes read and do not make: the weights, and all else.
  Names weights_of(const Nodes& nodes) const;
  Names inputs_of(const Nodes& nodes) const;

  // The nodes may lie in any of its graphs. Those with no name get the one that they had here.
  Part cut_out(const Nodes& nodes, const std::vector<CutInput>& operands,
               const Feeds& outputs) const;
  // `inputs` are the values of inputs_of(nodes). Weights that are fed are not copied.
  Part cut(const Nodes& nodes, const HostValues& inputs, const Feeds& outputs,
           bool feeds_weights = false) const;
  // During a walk: what a running node reads, wherever that node lies.
  CutInput operand(const Site& site, const std::string& name) const;
  // During a walk: the node alone, with the values that it was given and that it made.
  Part alone(const Site& site, const Values& outputs) const;

 private:
  class Relay;
  struct Reads {
    Names all;
    Names variables;
  };

  const Reads& reads_of(const Node& node) const { return reads_[&node - graph().nodes.data()]; }
  Names names_from_outside(const Nodes& nodes, bool are_weights) const;
  Part with_operands(const Site& site, const Feeds& outputs) const;
  HostValues ask_helper(const Site& site) const;

  Model model_;
  WalkSetup setup_;
  InterpretedBackend cpu_;
  std::unique_ptr<Interpreter> interpreter_;
  ImitatingObserver device_{setup_.imitation};
  std::vector<Reads> reads_;
  std::unordered_map<std::string, const Node*> makers_;
  std::unordered_map<std::string, Nodes> readers_;
  std::unordered_map<std::string, HostTensor> weights_;
  std::unordered_set<std::string> variables_;
  std::unordered_set<std::string> outputs_;
  std::unordered_set<std::string> constants_;  // So far in this walk, in subgraphs too.
};

bool makes(const Nodes& nodes, const std::string& tensor);

// A runtime need not fill an output that nothing reads, such as a Dropout's mask.
bool is_used(const Node& node, size_t output);

// A value of a walk.
HostValue snapshot(const Value& value);

}  // namespace parity
