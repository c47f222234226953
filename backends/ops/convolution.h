#pragma once

#include "ops/call.h"

namespace parity {

// The convolution that the node's attributes describe.
Tensor convolve(Call& call, const Tensor& x, const Tensor& filters,
                const std::optional<Tensor>& bias);

}  // namespace parity
