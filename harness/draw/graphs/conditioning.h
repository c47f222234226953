#pragma once

#include "draw/graphs/operands.h"

namespace parity {

// Past this, the range of a runtime's own intermediate values decides the result.
inline constexpr double kLargestComputedFloat = 1e6;

// For a node whose first input holds floats. Throws Unfit where correct implementations are known
// to differ by more than computed bounds allow for.
void require_well_conditioned(const Operands& x);

}  // namespace parity
