#pragma once

#include "commands/run/candidate.h"

namespace parity {

// Tells which runs deserve a command's full verdict: those whose outputs are further from the
// reference's than those of the runs that have had it.
class Screen {
 public:
  // For each output: the RMS of its error, and its largest error, as shares of its own RMS.
  using Distances = std::vector<double>;

  Screen(Candidate& candidate, std::optional<double> resolution)
      : candidate_(candidate), resolution_(resolution.value_or(0)) {}

  // The reference must run the set.
  Distances distances(const Variation& set, const HostValues& outputs);
  // With a run that has been found right. One with made-up values says nothing of the others.
  void calibrate(const Variation& set, const HostValues& outputs);
  // Above 1 for a set in doubt.
  double doubt_about(const Variation& set, const Distances& own) const;
  // The same as a yes or no. Some inputs make all rounding larger, which a large model shows more
  // cheaply by the reference's own error than by a verdict.
  bool doubts(const Variation& set, Distances own);

  bool is_model_large = false;

 private:
  Distances distances_from_wanted(const Variation& set, const HostValues& got);

  Candidate& candidate_;
  double resolution_;
  Distances tame_limits_;
  Distances wild_limits_;
};

}  // namespace parity
