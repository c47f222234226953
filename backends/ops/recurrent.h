#pragma once

#include "ops/call.h"

namespace parity {

// ONNX's LSTM. The hidden state passes through `as_factor` before it meets its weights.
Values lstm(Call& call, Tensor (*as_factor)(const Tensor&));

}  // namespace parity
