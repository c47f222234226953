#pragma once

#include "core/backend.h"

namespace parity {

inline constexpr int kMaxGraphDepth = 64;

// Throws Invalid for a model that no backend could be expected to run: a name that is used before
// it is made, a recursive function, a node that breaks its op's schema.
//
// ONNX's own checker is stricter than runtimes are. It refuses unknown ops, newer IR versions and
// outputs with no declared shape, all of which are for a backend to judge.
void validate_model(const onnx::ModelProto& model);

}  // namespace parity
