#include "graph/known_results.h"

#include <algorithm>

namespace parity {
namespace {

bool are_one(const Value& a, const Value& b) {
  return a.which() == b.which() && (a.is_nothing() || a.tensor().is(b.tensor()));
}

}  // namespace

const KnownResults::Result* KnownResults::find(const Node& node, const Values& inputs) const {
  if (entries_.empty() || !entries_[position_of(node)]) return nullptr;
  const Entry& entry = *entries_[position_of(node)];
  const bool holds = node.traits().reads_shape_alone
                         ? inputs[0].tensor().shape() == entry.read_shape
                         : std::ranges::equal(inputs, entry.inputs, are_one);
  return holds ? &entry.result : nullptr;
}

void KnownResults::keep(const Node& node, Values inputs, Result result) {
  entries_.resize(graph_->nodes.size());
  Entry& entry = entries_[position_of(node)].emplace();
  entry.result = std::move(result);
  if (node.traits().reads_shape_alone) {
    entry.read_shape = inputs[0].tensor().shape();
  } else {
    entry.inputs = std::move(inputs);
  }
}

}  // namespace parity
