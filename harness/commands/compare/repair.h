#pragma once

#include "commands/compare/layer.h"

namespace parity::conversion {

// B with A's nodes in place of the kept layers, as MixedRun runs it. It holds all its weights.
onnx::ModelProto repaired_model(const Subject& subject, const std::vector<Layer>& layers,
                                const std::vector<const Layer*>& kept);

}  // namespace parity::conversion
