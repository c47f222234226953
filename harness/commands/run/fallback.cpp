#include "commands/run/fallback.h"

#include <algorithm>
#include "report/telling.h"

namespace parity {
namespace {

bool has_op(const std::vector<NodeRef>& nodes, const std::string& op) {
  return std::ranges::count(nodes, op, &NodeRef::op) > 0;
}

Placement placement_of(bool is_on_device, bool is_on_cpu) {
  if (!is_on_device) return Placement::Host;
  return is_on_cpu ? Placement::Assisted : Placement::Device;
}

}  // namespace

void place_ops(Result& result) {
  const auto& [on_device, on_cpu] = result.node_places.value();
  result.placement = placement_of(!on_device.empty(), !on_cpu.empty());
  const auto is_new = [&](const NodeRef& node) { return !result.model.has_op(node.op); };
  const bool is_rewritten_for_device =
      std::ranges::any_of(on_device, is_new) && std::ranges::none_of(on_cpu, is_new);
  for (OpUse& use : result.ops) {
    const bool is_kept = has_op(on_device, use.op) || has_op(on_cpu, use.op);
    use.placement = is_kept ? placement_of(has_op(on_device, use.op), has_op(on_cpu, use.op))
                            : placement_of(is_rewritten_for_device, false);
  }
}

void mention_fallback(Result& result) {
  if (!result.node_places || !result.node || result.ran_well()) return;
  const auto& [on_device, on_cpu] = *result.node_places;
  if (std::ranges::count(on_cpu, *result.node) > 0 ||
      (has_op(on_cpu, result.node->op) && !has_op(on_device, result.node->op)))
    add_why("that node fell back to the CPU, so the fault is not the device's", result);
}

}  // namespace parity
