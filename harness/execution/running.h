#pragma once

#include "execution/profile.h"
#include "execution/registry.h"
#include "judge/terms.h"
#include "model/part.h"

namespace parity {

// A backend that has started, and what it says of itself.
struct RunningBackend {
  BackendReport report;
  std::unique_ptr<Backend> backend;
  mutable std::optional<Profile> profile;  // Measured when a mismatch first needs it.

  Side side() const { return {report.info.storage, report.precision}; }
  // Whether this project's ops compute for it.
  bool runs_our_ops() const { return !kernels_of(report.spec.spec).empty(); }
};

// `precision` replaces what the backend claims.
RunningBackend start_running(const BackendSpec& spec, const BackendFactory& start,
                             std::optional<Claim> precision = std::nullopt);

// Starts each backend in a process of its own, so that it may crash or hang many times.
BackendFactory in_own_processes(BackendFactory start, Seconds timeout);

// A backend's outputs, or why there are none.
struct Answer {
  std::optional<HostValues> values;
  Result failure;
  bool fell_back = false;  // Its device left every node to the CPU.
};

// In a session of its own. Never throws.
Answer answer_of(Backend& backend, const Part& part);

}  // namespace parity
