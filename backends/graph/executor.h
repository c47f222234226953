#pragma once

#include <set>
#include <string>

#include "graph/known_results.h"
#include "graph/observer.h"
#include "graph/workspaces.h"

namespace parity {

// Runs the nodes of one model run.
class Executor {
 public:
  Executor(Workspaces& workspaces, Observer* observer, StandIn stand_in = {},
           KnownResults* known = nullptr)
      : workspaces_(&workspaces),
        observer_(observer),
        stand_in_(std::move(stand_in)),
        known_(known) {}

  Workspaces& workspaces() const { return *workspaces_; }

  // `frame` holds the graph's inputs and initializers.
  Values run_nodes(const Graph& graph, Frame& frame, const Site* outer);
  // Runs a subgraph, which sees `scope`, or a function body, which has none.
  Values run_graph(const Graph& graph, const Values& inputs, const Frame* scope, const Site* outer);

  void observe_source(const std::string& name, Value& value);
  Trace trace(const Workspaces::Work& work) const;

 private:
  void tell_progress(bool is_inside_node) const;
  Values run_node(const Site& site, Values& inputs);
  Values recall_or_compute(const Site& site, Values& inputs);
  Values compute(const Site& site, Values& inputs);
  Values run_op(const Site& site, Values& inputs);
  void record(const Site& site, const Values& inputs, const Values& outputs,
              const Workspaces::Work& work);

  Workspaces* workspaces_;
  Observer* observer_;
  StandIn stand_in_;
  KnownResults* known_;
  std::set<OpUse> ops_;
  std::set<std::string> host_ops_;
  std::pair<const Graph*, const Node*> place_;  // In the main graph.
};

}  // namespace parity
