#pragma once

#include "core/views.h"
#include "ops/call.h"

namespace parity {

// The convolution that the node's attributes describe.
Tensor convolve(Call& call, const Tensor& x, const Tensor& filters,
                const std::optional<Tensor>& bias);

struct CausalConvolution {
  Tensor y;
  Tensor history;  // The state, and then the input.

  Tensor state_after(int64_t steps) const {
    return slice(history, 2, {steps, history.dim(2) - y.dim(2)});
  }
};

// A depthwise convolution by input 1, over the state and then `x`: [batch, channels, steps].
CausalConvolution convolve_causally(Call& call, const Tensor& x, const std::optional<Tensor>& bias,
                                    const std::optional<Tensor>& state);

}  // namespace parity
