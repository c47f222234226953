#pragma once

#include "cases/case.h"

namespace parity {

// An output that a caller feeds back as an input of the next step.
struct StateLink {
  std::string input;
  std::string output;
};

// The links that the user gave, those whose names are a pair, as `past.0.key` and `present.0.key`
// or `h0` and `hn` are, and those of a KV cache that its declared shapes show.
std::vector<StateLink> find_state_links(const onnx::GraphProto& graph, const StepChoices& choices);

// Throws UsageError unless some model has state, and each link that is given fits some model.
void check_step_choices(const std::vector<Model>& models, const StepChoices& choices);

}  // namespace parity
