#pragma once

#include "diagnosis/bench.h"

// From a piece that has failed to the blame.
namespace parity {

// For a piece that fails alone: the fewest of its nodes that still do.
Suspicion smallest_failing(Suspicion whole, const Bench& bench);

enum class Blame : uint8_t {
  Stands,
  IsDisputed,  // An outside reference sides with the backend, so the fault may be ours.
  IsLifted,    // So does `cpu` in the model's own types, and only float64 differs.
};

// Looks for a known cause, and then asks the panel about the piece alone.
Blame weigh_culprit(Suspicion& suspicion, const Bench& bench);

// "node 3 (Add) fails alone: ...", with the cure where the cause is known.
std::string sentence(const Suspicion& suspicion);

}  // namespace parity
