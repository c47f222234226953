#pragma once

#include "diagnosis/bench.h"

// For a failure that leaves no values to trace: each node in a session of its own, on `cpu`'s
// inputs to it.
namespace parity {

// The first node that fails as the whole model did. After narrowing, those before the result's node
// are passed over.
std::optional<Suspicion> first_failing_alone(const Part& whole, const Result& symptom,
                                             const Bench& bench);

// Where no node does: a part of the graph that still fails, and from which no node can be taken.
std::optional<Suspicion> failing_together(const Part& whole, const Result& symptom,
                                          const Bench& bench);

// Whether a part of a model fails in the way that the whole did.
bool has_symptom(const Result& part, const Result& whole);

}  // namespace parity
