#pragma once

#include <functional>
#include <optional>

#include "triage/cut.h"

namespace parity {

// Gets a cut with the old expected outputs, and may mend it.
using StillFails = std::function<bool(Cut&)>;

// The same nodes with smaller shapes and plainer values. Empty if no step keeps the failure.
std::optional<Cut> shrink_data(const Cut& cut, const StillFails& still_fails);

// The same, where `backend` must fail in the same way, and `reference` gives the new expected
// outputs. Empty too if the reference does not pass the cut as it is.
std::optional<Cut> shrink_data(const Cut& cut, Backend& backend, Backend& reference);

}  // namespace parity
