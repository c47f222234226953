#include "ops/microsoft/grouped_heads.h"

#include <algorithm>

#include "ops/microsoft/rotary.h"

namespace parity::microsoft {

Tensors grouped_heads(Call& call, const Tensors& inputs) {
  const int64_t heads = positive_attribute(call, "num_heads");
  const int64_t shared = positive_attribute(call, "kv_num_heads");
  if (inputs.size() == 1) {
    const int64_t all = element_count({heads}) + element_count({2, shared});
    return split(split_heads(inputs[0], all), 1, {heads, shared, shared});
  }
  require(inputs.size() == 3, "key and value must be given together");
  Tensors parts{split_heads(inputs[0], heads), split_heads(inputs[1], shared),
                split_heads(inputs[2], shared)};
  const Shape& query = parts[0].shape();
  const Shape expected{query[0], shared, parts[1].dim(2) == 0 ? 0 : query[2], query[3]};
  require(parts[1].shape() == expected && parts[2].shape() == expected, "keys ", inputs[1].shape(),
          " and values ", inputs[2].shape(), " do not fit queries ", inputs[0].shape());
  return parts;
}

Tensors query_key_value(const Call& call) {
  Tensors inputs{call.input(0)};
  for (const int64_t index : {1, 2}) {
    if (call.has_input(index)) inputs.push_back(call.input(index));
  }
  return inputs;
}

Tensor normalized_head(const Call& call, const Tensor& x, int64_t index, double epsilon) {
  if (!call.has_input(index)) return x;
  return x / sqrt(mean(square(x), {3}) + epsilon) * input_of_shape(call, index, {x.dim(3)});
}

Tensor turned_head(Call& call, int64_t index, const Tensor& x, const Tensor& positions,
                   int64_t offset) {
  const bool is_interleaved = call.flag("rotary_interleaved");
  if (!call.flag("do_rotary") || x.dim(2) == 0) return x;
  require<Invalid>(call.has_input(index) && call.has_input(index + 1),
                   "do_rotary needs both caches");
  require(offset >= 0 && offset < x.dim(3), "rotary_offset ", offset, " lies outside a head");
  const Tensors parts = split(x, 3, {offset, x.dim(3) - offset});
  const Tensor turned =
      turn_by_position(call, index, parts[1], positions, call.input(index).dim(-1), is_interleaved);
  return offset == 0 ? turned : concat({parts[0], turned}, 3);
}

Tensor capped_scores(Call& call, const Tensor& query, const Tensor& key) {
  const Tensor scores = scaled_scores(call, query, key);
  const auto cap = call.get<double>("softcap");
  return cap > 0 ? cap * tanh(scores / cap) : scores;
}

Tensor is_in_window(Call& call, const Tensor& queries, int64_t keys) {
  const auto window = call.get<int64_t>("local_window_size");
  require(window > 0 || window == -1, "local_window_size must be positive or -1, not ", window);
  return iota(call.workspace(), keys) > queries - (window > 0 ? std::min(window, keys) : keys);
}

Tensor visible_weights(const Tensor& scores, const Tensor& is_visible, bool may_hide_all,
                       const std::optional<Tensor>& sinks) {
  const Tensor masked = where(is_visible, scores, -INFINITY);
  if (!sinks) return attention_weights(masked, may_hide_all);
  const Tensor column = broadcast_to(align_at(*sinks, 1, 4), with_dim(scores.shape(), 3, 1));
  return slice(attention_weights(concat({masked, column}, 3), may_hide_all), 3, {0, scores.dim(3)});
}

Rules grouped_attributes(const Rules& more) {
  Rules rules{Rule::required<int64_t>("num_heads"),
              Rule::required<int64_t>("kv_num_heads"),
              {"scale", 0.0},
              {"do_rotary", 0},
              {"rotary_interleaved", 0}};
  rules.insert(rules.end(), more.begin(), more.end());
  return rules;
}

}  // namespace parity::microsoft
