#pragma once

#include <functional>
#include <optional>

#include "judge/verdict.h"

// Failures that come and go: a race, memory that was never written, or state that earlier runs
// left.
namespace parity {

// A failure that was seen once, after `history` other runs. Each function starts afresh.
struct Sighting {
  size_t history = 0;
  // Whether it fails after these of those runs.
  std::function<bool(const std::vector<size_t>&)> fails_after;
  // The first of so many repeats that fails, from 1.
  std::function<std::optional<int>(int most)> first_failing_repeat;
};

// The fewest runs that were found to show it.
struct Recurrence {
  Cause cause = Cause::Unrepeatable;
  std::vector<size_t> before;  // Of the history, in order.
  int runs = 1;                // Of its own. The last is the one that fails.
  bool comes_back = true;      // Otherwise these are the runs in which it was seen, once.
};

Recurrence find_recurrence(const Sighting& seen);

// Whether a trial fails each time, often enough to tell it from one that fails by chance.
bool always(const std::function<bool()>& fails);

}  // namespace parity
