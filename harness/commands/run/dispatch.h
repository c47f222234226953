#pragma once

#include <functional>

#include "commands/run/plan.h"

namespace parity {

struct DispatchListener {
  // Called once, before any result, with every backend of the plan.
  std::function<void(const std::vector<BackendReport>&)> on_ready;
  std::function<void(size_t case_index, size_t backend, Result)> on_result;
  std::function<bool()> should_stop = [] { return false; };
  std::function<void(const std::string&)> on_progress = [](const std::string&) {};
};

// Runs the plan in long-lived worker processes. A crash or a hang costs one result.
// Throws UsageError when a backend cannot start.
void run_in_workers(const Plan& plan, const DispatchListener& listener);

}  // namespace parity
