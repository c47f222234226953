#pragma once

#include "core/backend.h"

namespace parity {

// Throws Invalid for a model that no backend could be expected to run: a name that is used before
// it is made, a recursive function, a node that breaks its op's schema, a tensor that lacks
// data. `folder` holds any external data.
//
// ONNX's own checker is stricter than runtimes are. It refuses unknown ops, newer IR versions and
// outputs with no declared shape, all of which are for a backend to judge.
void validate_model(const onnx::ModelProto& model, const std::filesystem::path& folder = {});

}  // namespace parity
