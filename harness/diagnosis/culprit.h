#pragma once

#include "diagnosis/bench.h"

// From a piece that has failed to the blame.
namespace parity {

// For a piece that fails alone: why, with the cure. Empty unless it is a well-known fault.
std::string known_cause_of(const Part& piece, const Bench& bench);

// For such a piece: the fewest of its nodes that still do.
Suspicion smallest_failing(Suspicion whole, const Bench& bench);

enum class Blame : uint8_t {
  Stands,
  IsDisputed,  // An outside reference sides with the backend, so the fault may be ours.
  IsLifted,    // So does `cpu` in the model's own types, and only float64 differs.
};

// Asks the panel about the piece alone, unless the cause is known.
Blame weigh_culprit(Suspicion& suspicion, const Bench& bench, bool fell_back);

// "node 3 (Add) fails alone: ...", with the cure where the cause is known.
// "node 3 (Add) fails alone".
std::string accusation(const Suspicion& suspicion);
// That with what was found there, as short lines or as one.
std::vector<std::string> reasons(const Suspicion& suspicion);
std::string sentence(const Suspicion& suspicion);

}  // namespace parity
