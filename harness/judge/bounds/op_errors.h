#pragma once

#include "core/tensor.h"
#include "judge/bounds/noisy_primitives.h"
#include "ops/traits.h"

namespace parity::bounds {

// The result `y` of a node whose first input is `x`, with noise for the error that the op's usual
// implementations have and ours lacks.
Tensor with_op_error(ErrorScale scale, const Tensor& x, const Tensor& y,
                     NoisyPrimitives& primitives);

}  // namespace parity::bounds
