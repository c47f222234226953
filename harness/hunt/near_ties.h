#pragma once

#include <set>
#include <string>

#include "graphs/draft.h"

namespace parity {

// The values that follow from telling apart computed floats which are equal but for their last
// places. Bounds do not cover that: their noise never lands on a tie, as real rounding does.
std::set<std::string> decided_by_near_ties(const Draft& draft);

}  // namespace parity
