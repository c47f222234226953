#pragma once

#include "commands/compare/divergence.h"
#include "commands/run/plan.h"

namespace parity::conversion {

struct Request {
  CaseRef a;
  CaseRef b;
  std::vector<Threshold> thresholds;
  int top_k = 0;
  // The user named no backend, so the plan's fallback may take the place of `cpu` for B too.
  bool may_fall_back = false;
  TokenLimits token_limits;
  std::optional<double> least_top_label;
  std::optional<fs::path> repair;  // Where to write B with the proposal built in.
};

// Runs A on the plan's reference and B on each of its backends. Throws UsageError for models that
// cannot be read or cannot be given the same inputs.
Report compare_models(Plan& plan, const Request& request);

}  // namespace parity::conversion
