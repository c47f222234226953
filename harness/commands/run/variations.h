#pragma once

#include "commands/run/candidate.h"
#include "draw/inputs/explorer.h"

namespace parity {

// What a command has found on a case's own data sets.
struct FirstRuns {
  const Case& test;
  std::vector<HostValues> outputs;  // Of each data set.
  size_t failed_set = 0;
  bool are_traced = false;
};

struct VariationChoices {
  Explorer* explorer = nullptr;  // Null where only the case's own sets run again.
  bool varies = false;
  bool allows_wild = false;
  bool works_in_float16 = false;  // Also where the model says float32, so large values overflow.
  int rounds = 1;                 // Of the case's own sets, in one session.
};

// Runs the case's sets again in one session, among others of other sizes, masks and values, and
// adds what that shows to the result. A few sets get the command's full verdict. The others get it
// only if their outputs are further from the reference's than those of the sets that have had it.
void try_variations(Candidate& candidate, const FirstRuns& first, const VariationChoices& choices,
                    Result& result);

// The case's own sets, for a backend that cannot run others.
Tried tried_alone(const FirstRuns& first);

}  // namespace parity
