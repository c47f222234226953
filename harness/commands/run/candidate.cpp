#include "commands/run/candidate.h"

#include "execution/failure.h"
#include "report/telling.h"

namespace parity {

Answer Candidate::run(Session& session, const Variation& set, Names& written_inputs) {
  before_run(set.data.name);
  Answer answer;
  try {
    Outputs outputs = session.run(set.data.inputs);
    if (written_inputs.empty()) written_inputs = outputs.written_inputs;
    answer.values = std::move(outputs.values);
  } catch (const std::exception& error) {
    record_failure(error, answer.failure);
  }
  return answer;
}

bool Candidate::is_fair(const Variation& set, const Answer& answer) {
  const bool is_refused = !answer.values && answer.failure.verdict != Verdict::Crash &&
                          answer.failure.verdict != Verdict::Timeout;
  if (wanted(set) == nullptr) return false;
  return !is_refused ||
         (answer.failure.verdict != Verdict::Unsupported && !is_refused_elsewhere(set));
}

void take_failure(const Retrial& failure, const Trigger& trigger, Result& result) {
  Result found = failure.diagnosed();
  add_when(trigger.text(), found);
  found.trigger = trigger;
  for (const std::string& warning : result.warnings) warn_once(warning, found);
  std::tie(found.seconds, found.placement, found.ops, found.host_ops, found.node_places,
           found.parity, found.reference) =
      std::tie(result.seconds, result.placement, result.ops, result.host_ops, result.node_places,
               result.parity, result.reference);
  result = std::move(found);
}

void blame_written_inputs(const Names& inputs, Result& result) {
  if (inputs.empty() || result.cause == Cause::WritesInput) return;
  const std::string finding = str("the backend wrote to its input \"", inputs.front(),
                                  "\", which the caller may still need");
  result.ran_well() ? set_mismatch(Cause::WritesInput, finding, result)
                    : warn_once(finding, result);
}

}  // namespace parity
