#include "judge/bounds/flips.h"

#include <algorithm>
#include "graph/proto_names.h"

namespace parity::bounds {
namespace {

size_t hash_of_integers(const Values& values) {
  size_t hash = 0;
  Value::of_sequence(values).for_each_tensor([&](const Tensor& x) {
    if (!is_float(x.type()) && x.type() != DType::String) hash ^= hash_of_bytes(x.download());
  });
  return hash;
}

}  // namespace

size_t hash_of_bytes(const HostTensor& x) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(x.bytes().data()), x.bytes().size()});
}

void Flips::after_node(const Node& node, const Values& outputs, size_t levels) {
  const auto silent = silent_.find(&node);
  if (silent == silent_.end()) {
    silent_[&node] = {hash_of_integers(outputs), levels};
    return;
  }
  if (!first_ && silent->second.integers != hash_of_integers(outputs)) first_ = node.ref;
  const auto is_reached = [&](const std::string& name) {
    return !name.empty() && reached_.contains(name);
  };
  if (levels != silent->second.levels || std::ranges::any_of(node.inputs, is_reached) ||
      std::ranges::any_of(names_captured_by(*node.proto), is_reached)) {
    reached_.insert(node.outputs.begin(), node.outputs.end());
  }
}

}  // namespace parity::bounds
