#pragma once

#include <functional>

#include "draw/graphs/operands.h"

// The places where an op does one thing or another, depending on its inputs.
namespace parity {

// One side of such a place, as one run of a node met it.
struct Fork {
  enum class Kind : uint8_t {
    Branch,     // Of an If.
    Threshold,  // Of a clamp or a comparison.
    Hazard,     // Values on which a careless kernel goes wrong.
    Missing,    // A NaN, for an op that gives it a meaning.
  };

  Kind kind;
  std::string_view side;  // In words.
  double gap;             // From the nearest element to this side. At most 0 where it was reached.
  std::optional<double> threshold;

  bool is_reached() const { return gap <= 0; }
};

bool has_forks(const Node& node);
std::vector<Fork> forks_of(const Operands& x, const HostValue& first_output);

}  // namespace parity
