#pragma once

#include "core/tensor.h"
#include "graph/graph.h"

namespace parity {

// Decides where each value lives and each node runs, and measures where the work was done.
// A value's workspace also records where it came from, which is all that these rules need.
class Workspaces {
 public:
  struct Work {
    int64_t backend = 0;
    int64_t host = 0;
    int64_t host_steps = 0;  // The part of `host` that ops' own code did.
    int64_t recorded_reads = 0;

    Work operator-(const Work& before) const;
    Placement placement() const;
  };

  Workspaces(Primitives& backend, Primitives& host, Precision precision);

  Workspace& backend() { return backend_; }
  Primitives& host() { return text_.primitives(); }

  // For a fed or computed value: the host for strings, and the backend for the rest.
  Value settle(const Value& value);
  Value feed(const HostValue& value);
  Tensor constant(const HostTensor& value);

  // Chooses the node's workspace, and moves its inputs there.
  Workspace& place(const Node& node, Values& inputs);

  // Whether the value is nothing, or a few integers that the host holds, as a shape is.
  bool is_like_shape(const Value& value) const;

  Work work();
  // Counts work that was done for this run through other workspaces.
  void add(const Work& work);

 private:
  Workspace& choose(const Node& node, const Values& inputs);

  Workspace backend_;
  // These three run on the host.
  Workspace text_;      // Strings, and nodes that read them.
  Workspace shapes_;    // Shape's and Size's results, and arithmetic on them.
  Workspace literals_;  // Small integer constants, until a node needs them elsewhere.
};

}  // namespace parity
