#pragma once

#include "core/backend.h"

namespace parity {

// Accuracy::share_of_size for the model, which is larger where it works in a 16-bit float, or where
// the backend does. It is a rough guess, for use where bounds cannot be computed.
double share_of_size_for(const onnx::ModelProto& model, WorkingPrecision precision);

}  // namespace parity
