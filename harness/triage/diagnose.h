#pragma once

#include <vector>

#include "triage/cut.h"
#include "triage/run_to_diagnose.h"

namespace parity {

enum class Depth : uint8_t {
  Verdict,  // No diagnosis.
  Cause,    // The cause and the node of a mismatch, and narrowing.
  Nodes,    // The same, and each node alone even if the outputs show nothing.
  Triage,   // Every node of any result, and the smallest part that fails.
};

// Sharpens the result's cause, node and message, and warns of overflow that did no harm.
// At Depth::Triage it returns parts of the model that may repeat the failure, the smallest first.
std::vector<Cut> diagnose(const RunToDiagnose& run, Depth depth, Result& result);

}  // namespace parity
