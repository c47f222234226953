#include "triage/diagnose.h"

#include "triage/narrowing.h"

namespace parity {

void diagnose(const Trial& trial, InterpretedBackend& cpu, Result& result) {
  if (!narrows_anything(trial.rules.storage)) return;
  std::unique_ptr<Interpreter> wide;
  try {
    wide = cpu.interpret(trial.test.model);
  } catch (const Error&) {
    return;
  }
  const bool may_be_narrowing = !result.ran_well() && result.cause != Cause::StorageDtype &&
                                result.cause != Cause::Dtype && trial.want != nullptr;
  if (may_be_narrowing) {
    if (const auto loss =
            explain_by_narrowing(*wide, trial.feeds, trial.got, *trial.want, trial.rules)) {
      result.cause = Cause::Narrowing;
      result.node = loss->node;
      result.message += "; " + loss->description;
      return;
    }
  }
  if (const auto loss = find_overflow(*wide, trial.feeds, trial.rules.storage)) {
    result.warnings.push_back("narrowing: " + loss->description);
  }
}

}  // namespace parity
