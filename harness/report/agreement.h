#pragma once

#include <vector>

#include "report/report.h"

namespace parity {

// Two backends, over the cases that both ran. A report holds no outputs, so this follows from how
// each stands to the expected outputs and to the reference.
struct Agreement {
  int agree = 0;    // Both have the expected values, or both have the reference's.
  int differ = 0;   // Only one does.
  int unknown = 0;  // An output is missing or random, or both are off in ways that may differ.

  bool operator==(const Agreement&) const = default;
};

// Backend by backend, in the report's order.
std::vector<std::vector<Agreement>> agreement_grid(const Report& report);

}  // namespace parity
