#pragma once

#include <optional>
#include <string>

#include "report/report.h"

namespace parity {

// How wrong a mismatch is. A known failure keeps one, so that it cannot hide a far worse fault.
struct ErrorSize {
  // Of the error to its allowance, or infinite where any error is too much.
  double ratio = 0;
  bool is_computed = false;  // Ratios under different rules say nothing about each other.
  // Where the ratio is infinite, these two stand in for it.
  int64_t wrong_elements = 0;
  double largest_error = 0;

  // "2.1 times the tolerance".
  std::string text() const;
  bool dwarfs(const ErrorSize& earlier) const;
};

// Empty unless elements are wrong.
std::optional<ErrorSize> error_size_of(const Result& result);

}  // namespace parity
