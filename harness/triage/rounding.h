#pragma once

#include <optional>
#include <string>

#include "triage/run_to_diagnose.h"

namespace parity {

// The largest difference between two values. Infinite unless they have one form, and
// agree on what is not finite.
double largest_gap(const HostValue& a, const HostValue& b);

// Says which of `got` and `want` is nearer a run with every float in f64, at the first output that
// is wrong. Empty where `cpu` cannot run the model.
std::string nearer_side(const RunToDiagnose& run);

// The position of the first output with a wrong value.
std::optional<size_t> first_wrong_output(const std::vector<HostValue>& got,
                                         const std::vector<HostValue>& want, const Rules& rules);

}  // namespace parity
