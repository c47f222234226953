#pragma once

#include <map>
#include <optional>
#include <set>

#include "core/tensor.h"
#include "graph/graph.h"

namespace parity::bounds {

// Follows, through the main graph, where noise changes a value that was rounded to a level.
class Flips {
 public:
  // Call this after each node of each run. The first run is silent. `levels` is a hash of what the
  // node has rounded to whole numbers, or to a type of 8 bits or fewer.
  void after_node(const Node& node, const Values& outputs, size_t levels);

  // The first node whose integer result was changed.
  const std::optional<NodeRef>& first() const { return first_; }
  // The values that follow from a changed level.
  const std::set<std::string>& reached() const { return reached_; }

 private:
  struct Hashes {
    size_t integers;
    size_t levels;
  };

  std::map<const Node*, Hashes> silent_;
  std::optional<NodeRef> first_;
  std::set<std::string> reached_;
};

size_t hash_of_bytes(const HostTensor& x);

}  // namespace parity::bounds
