#pragma once

#include "diagnosis/trace.h"

namespace parity {

// `accepted`, and as many tensors of the classes as can be exposed with no change in the outputs. A
// fusion recurs in each layer, so whole classes are tried first. Empty for a backend that does not
// repeat itself.
std::optional<Exposure> harmless_exposure(Tracer& tracer, Exposure accepted,
                                          std::vector<Names> classes);

}  // namespace parity
