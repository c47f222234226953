#pragma once

#include <optional>

#include "triage/replay.h"

namespace parity {

// The model's nodes that lead to the outputs which are wrong, with the run's own inputs and
// expected outputs. The run must have `want`.
Cut prune(const RunToDiagnose& run);

// For a fault that no node shows alone, such as a wrong fusion: a part of the main graph that still
// fails, and from which no node can be taken. Its node is the last one. Empty if the whole graph
// does not fail against the reference.
std::optional<FailingPart> shrink(const RunToDiagnose& run, const Result& whole);

}  // namespace parity
