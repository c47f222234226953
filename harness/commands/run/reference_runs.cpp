#include "commands/run/reference_runs.h"

namespace parity {

const HostValues* ReferenceRuns::outputs(const Variation& set) {
  if (set.own_position) return &own_.at(*set.own_position);
  // The run that found the set was on `cpu`.
  if (reference_.report.spec.spec == "cpu" && set.probe.outputs) return &*set.probe.outputs;
  const auto [known, is_new] = known_.try_emplace(&set);
  try {
    if (is_new && !session_) session_ = reference_.backend->prepare(model_);
    if (is_new) known->second = session_->run(set.data.inputs).values;
  } catch (const Error&) {
    return nullptr;
  }
  return known->second ? &*known->second : nullptr;
}

}  // namespace parity
