#pragma once

#include "cases/input_roles.h"

namespace parity {

// How one set of inputs is made from the model's first. Its defaults change nothing.
struct Recipe {
  Dims dims;
  std::map<std::string, Range> ranges;  // For seeded inputs, in place of their usual ones.
  PaddingSide padding = PaddingSide::None;
  bool has_missing_values = false;  // Some of the seeded floats are NaN.
  // Indices go through their tables with no repeat, from this step of that walk on.
  std::optional<int64_t> first_lookup;
  uint64_t seed = 1;

  bool operator==(const Recipe&) const = default;
  // Whether it makes values that the model's author may never have meant it for.
  bool is_wild() const { return !ranges.empty() || has_missing_values; }
};

}  // namespace parity
