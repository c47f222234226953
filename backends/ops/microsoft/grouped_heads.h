#pragma once

#include "ops/microsoft/attention.h"

// The steps of the attention ops in which several heads of queries share one of keys and values.
namespace parity::microsoft {

// The queries, the keys and the values, from three inputs of rank 3, or from one that holds them
// side by side.
Tensors grouped_heads(Call& call, const Tensors& inputs);
// Those of inputs 0 to 2 that the node has.
Tensors query_key_value(const Call& call);

// By the root of its mean square, if the node has weights for that at `index`.
Tensor normalized_head(const Call& call, const Tensor& x, int64_t index, double epsilon);

// With `do_rotary`, by the caches from input `index` on. The first `offset` features stay.
Tensor turned_head(Call& call, int64_t index, const Tensor& x, const Tensor& positions,
                   int64_t offset = 0);

// The scaled scores, under the node's `softcap`.
Tensor capped_scores(Call& call, const Tensor& query, const Tensor& key);

// Whether `local_window_size` lets queries at these positions see each of `keys` positions.
Tensor is_in_window(Call& call, const Tensor& queries, int64_t keys);

// A head's sink is one more score, with no value of its own.
Tensor visible_weights(const Tensor& scores, const Tensor& is_visible, bool may_hide_all,
                       const std::optional<Tensor>& sinks = std::nullopt);

Rules grouped_attributes(const Rules& more);

}  // namespace parity::microsoft
