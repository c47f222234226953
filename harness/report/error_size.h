#pragma once

#include <optional>
#include <string>

#include "report/report.h"

namespace parity {

// How wrong a mismatch is. A known failure keeps one, so that it cannot hide a far worse fault.
struct ErrorSize {
  // Of the error to its allowance, in the outputs where that is finite. 0 if there are none.
  double ratio = 0;
  bool is_computed = false;  // Ratios under different rules say nothing about each other.
  // In the other outputs, where any error is too much.
  int64_t wrong_elements = 0;
  double largest_error = 0;  // Of the finite ones.
  // Those whose shape or type is wrong, so that their elements are not compared.
  int64_t wrong_outputs = 0;

  bool is_empty() const { return ratio == 0 && wrong_elements == 0 && wrong_outputs == 0; }

  // "2.1 times the tolerance".
  std::string text() const;
  bool dwarfs(const ErrorSize& earlier, bool has_same_terms = true) const;
};

// Empty unless something is wrong, other than storage.
std::optional<ErrorSize> error_size_of(const std::vector<Difference>& differences,
                                       bool is_computed);
std::optional<ErrorSize> error_size_of(const Result& result);

}  // namespace parity
