#pragma once

#include <functional>
#include <string>
#include <vector>

#include "judge/judge.h"

namespace parity {

// Whether the model passes with these passes switched off.
using IsCured = std::function<bool(const std::vector<std::string>& disabled)>;

// For a model that fails with all of `optimizers` on: the passes to switch off so that it passes,
// in the order in which they run. There are several where each makes it fail by itself. Empty if it
// fails with all of them off.
std::vector<std::string> bisect_optimizers(const std::vector<std::string>& optimizers,
                                           const IsCured& is_cured);

// The same for a backend's own passes. Empty too if the model passes as it is.
std::vector<std::string> optimizers_at_fault(Backend& backend, const IsCured& is_cured);

// The passes of which each, switched off alone, cures the model. Beside the one at fault, they are
// those that prepare its way.
std::vector<std::string> needed_optimizers(const std::vector<std::string>& optimizers,
                                           const IsCured& is_cured);

// On the judge's subject. With no wanted values it passes if it runs. `on_run` is called before
// each run. The judge must outlive the result.
IsCured cure_test(
    Backend& backend, Judge& judge, HostValues want, Terms terms,
    std::function<void()> on_run = [] {});

}  // namespace parity
