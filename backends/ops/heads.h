#pragma once

#include "core/math.h"

// What the attention ops share. A tensor of heads is [batch, heads, sequence, features].
namespace parity {

// From and to [batch, sequence, heads * features].
Tensor split_heads(const Tensor& x, int64_t heads);
Tensor join_heads(const Tensor& x);

// A matmul per head, where each head of `b` serves a run of neighbouring heads of `a`.
Tensor matmul_by_head(const Tensor& a, const Tensor& b);

// Turns pairs of the leading features, by angles of shape [batch, sequence, pairs]. A pair is two
// neighbours if `is_interleaved`, and otherwise has one feature from each half.
Tensor turn_pairs(const Tensor& x, const Tensor& cosine, const Tensor& sine, bool is_interleaved);

}  // namespace parity
