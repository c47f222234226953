#include "ops/registry.h"

#include <unordered_map>

namespace parity {
namespace {

std::unordered_map<std::string_view, Op>& registered_ops() {
  static std::unordered_map<std::string_view, Op> ops;
  return ops;
}

}  // namespace

OpFamily::OpFamily(std::initializer_list<Op> ops) {
  for (const Op& op : ops) {
    require(registered_ops().emplace(op.name, op).second, op.name, " is registered twice");
  }
}

const Op* find_op(std::string_view name) {
  const auto found = registered_ops().find(name);
  return found == registered_ops().end() ? nullptr : &found->second;
}

}  // namespace parity
