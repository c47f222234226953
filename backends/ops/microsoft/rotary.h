#pragma once

#include "ops/microsoft/common.h"

namespace parity::microsoft {

// Turns `x` by the rows of the two caches that `positions` name. The sines follow the cosines,
// which are input `index`.
Tensor turn_by_position(const Call& call, int64_t index, const Tensor& x, const Tensor& positions,
                        int64_t pairs, bool is_interleaved);

}  // namespace parity::microsoft
