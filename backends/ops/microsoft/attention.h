#pragma once

#include "ops/heads.h"
#include "ops/microsoft/common.h"

// What this domain's attention ops share.
namespace parity::microsoft {

// [batch, heads, queries, keys]. A `scale` that is absent or 0 is one over the root of a head's
// size.
Tensor scaled_scores(Call& call, const Tensor& query, const Tensor& key);

// Turns `x` by the rows of the two caches that `positions` name. The sines follow the cosines,
// which are input `index`.
Tensor turn_by_position(const Call& call, int64_t index, const Tensor& x, const Tensor& positions,
                        int64_t pairs, bool is_interleaved);

}  // namespace parity::microsoft
