#pragma once

#include "judge/elements/compare.h"
#include "model/part.h"

namespace parity {

// Whether outputs that miss the rules' bounds are too far off for a legal rewrite to explain.
// Bounds follow the model as it is written, and an optimiser may regroup its arithmetic or its
// quantisation. The part must have settled.
bool is_gross_error(const Part& part, const HostValues& got, const HostValues& wants,
                    const Rules& all);

}  // namespace parity
