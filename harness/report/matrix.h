#pragma once

#include <map>
#include <string>

#include "report/report.h"

namespace parity {

// One op on one backend, in cases.
struct MatrixCell {
  int passed = 0;
  int passed_on_host = 0;  // The part of `passed` in which the backend did none of the op's work.
  int failed = 0;
  int unsupported = 0;
  int unverified = 0;
  std::map<Verdict, int> gradients;
};

inline constexpr const char* kUnattributed = "(unattributed)";

// By op, then by backend. A pass credits each op that the model holds and ran. A failure counts
// against its node's op, or else under kUnattributed. An invalid case counts for nothing.
using Matrix = std::map<std::string, std::map<std::string, MatrixCell>>;
Matrix feature_matrix(const Report& report);

}  // namespace parity
