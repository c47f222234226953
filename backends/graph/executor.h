#pragma once

#include <set>
#include <string>

#include "graph/devices.h"
#include "graph/observer.h"

namespace parity {

// Runs the nodes of one model run.
class Executor {
 public:
  Executor(Devices& devices, Observer* observer) : devices_(&devices), observer_(observer) {}

  Devices& devices() const { return *devices_; }

  // `frame` holds the graph's inputs and initializers.
  Values run_nodes(const Graph& graph, Frame& frame, const Site* outer);
  // Runs a subgraph, which sees `scope`, or a function body, which has none.
  Values run_graph(const Graph& graph, const Values& inputs, const Frame* scope, const Site* outer);

  void observe_source(const std::string& name, Value& value);
  Trace trace(const Devices::Work& work) const;

 private:
  Values run_node(const Site& site, Values& inputs);
  Values run_op(const Site& site, Values& inputs);
  void record(const Site& site, const Values& inputs, const Values& outputs,
              const Devices::Work& work);

  Devices* devices_;
  Observer* observer_;
  std::set<OpUse> ops_;
  std::set<std::string> host_ops_;
};

}  // namespace parity
