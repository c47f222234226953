#include "ops/registry.h"

#include <unordered_map>

namespace parity {
namespace {

std::unordered_map<std::string_view, Op>& registered_ops() {
  static std::unordered_map<std::string_view, Op> ops;
  return ops;
}

const Op* find_row(std::string_view name) {
  const auto found = registered_ops().find(name);
  return found == registered_ops().end() ? nullptr : &found->second;
}

}  // namespace

OpFamily::OpFamily(std::initializer_list<Op> ops) {
  for (const Op& op : ops) {
    require(registered_ops().emplace(op.name, op).second, op.name, " is registered twice");
  }
}

const Op* find_op(std::string_view name) {
  const Op* row = find_row(name);
  return row != nullptr && row->control_flow == nullptr ? row : nullptr;
}

Op::ControlFlow find_control_flow(std::string_view name) {
  const Op* row = find_row(name);
  return row != nullptr ? row->control_flow : nullptr;
}

const OpTraits& traits_of(std::string_view name) {
  static const OpTraits defaults;
  const Op* row = find_row(name);
  return row != nullptr ? row->traits : defaults;
}

}  // namespace parity
