#pragma once

#include "ops/heads.h"
#include "ops/microsoft/common.h"

// What this domain's attention ops share.
namespace parity::microsoft {

// [batch, heads, queries, keys]. A `scale` that is absent or 0 is one over the root of a head's
// size.
Tensor scaled_scores(Call& call, const Tensor& query, const Tensor& key);

// The softmax over the keys. A query whose keys are all hidden, as left padding's are, gets zeros:
// a NaN there would reach the real tokens in the next layer.
Tensor attention_weights(const Tensor& scores, bool may_hide_all);

// Only the batch and the heads of the bias broadcast.
Tensor plus_attention_bias(const Tensor& scores, const Tensor& bias);

}  // namespace parity::microsoft
