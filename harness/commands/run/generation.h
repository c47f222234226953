#pragma once

#include "commands/run/variations.h"
#include "draw/steps/conversation.h"

namespace parity {

// Sees the logits of each row at each step of the main script: the backend's, and those of the
// reference on a cache of the reference's own.
using OnLogits = std::function<void(int64_t step, const HostTensor& got, const HostTensor& want)>;

struct GenerationChoices {
  Explorer& explorer;
  bool varies = true;
  // Where this is set, the backend runs another model than the reference does.
  OnLogits on_logits;
  // Otherwise what is wrong with the model itself fails nobody.
  bool is_model_under_test = true;
};

// Gives a model with state a prompt and then steps, in which the backend is fed its own state and
// the reference's tokens. Each step is held to the reference on those same inputs, and all of them
// to one pass over their tokens.
void try_generation(Candidate& candidate, const FirstRuns& first, const GenerationChoices& choices,
                    Result& result);

}  // namespace parity
