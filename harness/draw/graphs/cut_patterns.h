#pragma once

#include "cases/case.h"
#include "draw/graphs/patterns.h"

namespace parity {

// Runs the case on `cpu`, and returns one pattern for each different run of neighbouring ops in it.
// Sizes are scaled down, and a weight leaves nothing but its range. Each name starts with `stem`.
Patterns cut_patterns(const Case& test, const std::string& stem);

}  // namespace parity
