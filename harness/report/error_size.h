#pragma once

#include <optional>
#include <string>

#include "report/report.h"

namespace parity {

// How wrong a mismatch is. A known failure keeps one, so that it cannot hide a worse fault.
struct ErrorSize {
  // Of the error to its allowance, in the outputs where that is finite. 0 if there are none.
  double ratio = 0;
  bool is_computed = false;  // Ratios under different rules say nothing about each other.
  // In the other outputs, where any error is too much.
  int64_t wrong_elements = 0;
  double largest_error = 0;  // Of the finite ones.
  // Those whose shape or type is wrong, so that their elements are not compared.
  int64_t wrong_outputs = 0;
  // Of the elements that `ratio` speaks for: those over their allowance, or 0 if that is unknown,
  // and those over it by more than rounding can carry a right one. No file keeps the second.
  int64_t elements_over = 0;
  int64_t elements_far_over = 0;

  bool has_wrong_values() const { return ratio > 0 || wrong_elements > 0; }
  bool is_empty() const { return !has_wrong_values() && wrong_outputs == 0; }

  // "2.1 times the tolerance".
  std::string text() const;
  // Whether it has grown by more than another processor would explain.
  bool dwarfs(const ErrorSize& earlier, bool has_same_terms = true) const;
};

// Empty unless something is wrong, other than storage.
std::optional<ErrorSize> error_size_of(const std::vector<Difference>& differences,
                                       bool is_computed);
std::optional<ErrorSize> error_size_of(const Result& result);

}  // namespace parity
