#pragma once

#include "core/tensor.h"
#include "judge/bounds/noisy_primitives.h"
#include "ops/traits.h"

namespace parity::bounds {

// The result `y` of `call`, with noise for the error that the op's usual implementations have and
// ours lacks.
Tensor with_op_error(const OpTraits& traits, Call& call, const Tensor& y,
                     NoisyPrimitives& primitives);

}  // namespace parity::bounds
