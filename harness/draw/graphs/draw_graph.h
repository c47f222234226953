#pragma once

#include "draw/graphs/patterns.h"

namespace parity {

inline constexpr int kMostGraphNodes = 50;

// What graphs are drawn from.
struct PatternLibrary {
  Patterns bundled;
  Patterns own;  // The user's. Where there are both kinds, each gets half of the draws.
  // Whether a graph may start from a single op, and so hold no pattern at all.
  bool allows_plain_graphs = true;

  // It changes with anything that changes the graphs of a seed, the program aside.
  std::string fingerprint() const;
};

// A settled graph of patterns, near misses and single ops. Throws UsageError if the patterns
// allow none. With no patterns at all, it is a few single ops.
Part draw_graph(const PatternLibrary& library, Random& random);

}  // namespace parity
