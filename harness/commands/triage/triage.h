#pragma once

#include "commands/run/plan.h"

namespace parity {

// Looks deeply into the plan's one case on its one backend. Each backend runs in a process of its
// own, which may crash many times. Writes the smallest case that still fails to `repro`.
Report run_triage(
    Plan& plan, const fs::path& repro,
    const std::function<void(const std::string&)>& on_progress = [](const std::string&) {});

}  // namespace parity
