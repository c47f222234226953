#pragma once

#include <vector>

#include "cases/case.h"
#include "diagnosis/diagnose.h"
#include "execution/panel.h"
#include "execution/registry.h"
#include "external/process.h"
#include "known/case_index.h"
#include "known/expectations.h"

namespace parity {

// A backend of a run, and what is expected of it.
struct BackendUnderTest {
  BackendSpec spec;
  Expectations expectations;
  std::optional<Claim> precision;  // In place of what the backend claims.
};

// All that a run is to do. Workers inherit it.
struct Plan {
  std::vector<CaseRef> cases;
  InputChoices inputs;
  CaseList case_list;  // Before --shard took its part.
  CaseIndex case_index;
  // The first `reported` get results. The reference is one of those, or else comes after them.
  std::vector<BackendUnderTest> backends;
  size_t reported = 0;
  size_t reference = 0;
  // Asked where the reference cannot say what is right, and before a node is blamed.
  std::vector<Seat> panel;
  // The user chose no reference, so the panel takes the place of one that cannot run a model.
  bool may_replace_reference = false;
  int jobs = 1;
  int threads_per_job = 1;
  Seconds timeout{60};  // For one case on one backend.
  int repeat = 1;
  bool varies_inputs = true;
  Depth depth = Depth::Cause;
  // At most one of these two is set. With neither, each case chooses its own rule.
  std::optional<bool> computes_tolerance;
  std::optional<Tolerance> fixed_tolerance;
  bool strict_dtypes = false;
  bool checks_gradients = false;
  bool require_gpu = false;
  BackendFactory start = start_backend;
};

}  // namespace parity
