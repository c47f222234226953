#pragma once

#include <optional>

#include "triage/cut.h"

namespace parity {

// The same nodes with smaller shapes and plainer values, on which `backend` still fails in the same
// way. `reference` gives the new expected outputs. Empty if no step keeps the failure, or if the
// reference does not pass the cut as it is.
std::optional<Cut> shrink_data(const Cut& cut, Backend& backend, Backend& reference);

}  // namespace parity
