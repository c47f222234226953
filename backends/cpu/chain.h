#pragma once

#include <variant>
#include <vector>

#include "core/primitives.h"

namespace parity::cpu {

// Elementwise f32 steps of one shape, each on the result of the last, which take one pass together.
struct Chain {
  struct Step {
    std::variant<UnaryOp, BinaryOp> op;
    Array operand;            // Of a binary op.
    bool is_swapped = false;  // The operand comes first.
  };

  // Whether its innermost elements are consecutive, or one and the same.
  static bool can_read(const Array& x);
  bool has_room() const;

  Array source;
  std::vector<Step> steps;
};

}  // namespace parity::cpu
