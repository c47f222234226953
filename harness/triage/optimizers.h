#pragma once

#include <functional>
#include <string>
#include <vector>

#include "triage/cut.h"

namespace parity {

// Whether the model passes with these passes switched off.
using IsCured = std::function<bool(const std::vector<std::string>& disabled)>;

// For a model that fails with all of `optimizers` on: the passes to switch off so that it passes,
// in the order in which they run. There are several where each makes it fail by itself. Empty if it
// fails with all of them off.
std::vector<std::string> bisect_optimizers(const std::vector<std::string>& optimizers,
                                           const IsCured& is_cured);

// The same for a cut on a backend. With no expected outputs, it passes if it runs. Empty too if it
// passes as it is. `on_run` is called before each run.
std::vector<std::string> optimizers_at_fault(
    Backend& backend, Cut cut, const std::function<void()>& on_run = [] {});

}  // namespace parity
