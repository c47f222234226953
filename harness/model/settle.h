#pragma once

#include "model/walker.h"

namespace parity {

// Makes an edited part whole again, or throws Unfit.
using Settle = std::function<void(Part&)>;

// Removes what no output needs, runs the part on `cpu`, keeps its values, and declares the types
// and ranks of its outputs. `inspector` sees the run, and may refuse it.
void run_and_record(Part& part, const WalkSetup& setup = {}, Observer* inspector = nullptr);

// Keeps the edit only if the part then settles. The edit may throw Unfit.
bool try_edit(Part& part, const std::function<void(Part&)>& edit, const Settle& settle);

}  // namespace parity
