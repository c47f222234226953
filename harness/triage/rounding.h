#pragma once

#include <optional>
#include <string>

#include "triage/run_to_diagnose.h"

namespace parity {

// The largest difference between two values. Infinite unless they have one form, and
// agree on what is not finite.
double largest_gap(const HostValue& a, const HostValue& b);

// What a run with every float in f64 says about a mismatch.
struct RoundingCheck {
  // Rounding alone moves `cpu`'s own result about that far.
  bool explains = false;
  std::string sides;  // Which of `got` and `want` is nearer the f64 result.
  // The first node that turns a last-place change into another integer.
  std::optional<NodeRef> amplifier;
};

// Looks at the first output that is wrong. Empty where `cpu` cannot run the model.
std::optional<RoundingCheck> check_rounding(InterpretedBackend& cpu, const Model& model,
                                            const Feeds& feeds, const std::vector<HostValue>& got,
                                            const std::vector<HostValue>& want, const Rules& rules);

// The position of the first output with a wrong value.
std::optional<size_t> first_wrong_output(const std::vector<HostValue>& got,
                                         const std::vector<HostValue>& want, const Rules& rules);

}  // namespace parity
