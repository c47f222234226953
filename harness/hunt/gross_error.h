#pragma once

#include "graphs/draft.h"
#include "triage/cut.h"

namespace parity {

// Whether outputs that miss the cut's bounds are too far off for a legal rewrite to explain. Bounds
// follow the model as it is written, and an optimiser may regroup its arithmetic or its
// quantisation.
bool is_gross_error(const Draft& draft, const std::vector<HostValue>& got, const Cut& cut);

}  // namespace parity
