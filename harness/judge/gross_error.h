#pragma once

#include "judge/elements/compare.h"
#include "model/part.h"

namespace parity {

// How far outputs that miss the rules' bounds are past what a legal rewrite can explain.
// Bounds follow the model as it is written, and an optimiser may regroup its arithmetic or its
// quantisation. The part must have settled.
Margin margin_of_error(const Part& part, const HostValues& got, const HostValues& wants,
                       const Rules& all);

}  // namespace parity
