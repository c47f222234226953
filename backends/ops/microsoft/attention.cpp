#include "ops/microsoft/attention.h"

#include "ops/activations.h"
#include "ops/quantization.h"

namespace parity::microsoft {

Tensor scaled_scores(Call& call, const Tensor& query, const Tensor& key) {
  const double scale = call.get("scale", 0.0);
  return matmul_by_head(query, swap_axes(key, 2, 3)) *
         (scale != 0 ? scale : 1 / std::sqrt(query.dim(3)));
}

Tensor attention_weights(const Tensor& scores, bool may_hide_all) {
  if (!may_hide_all) return softmax(scores, {3});
  const Tensor is_blind = equal(max(scores, {3}), -INFINITY);
  return where(is_blind, 0, softmax(where(is_blind, 0, scores), {3}));
}

Tensor plus_attention_bias(const Tensor& scores, const Tensor& bias) {
  require(bias.rank() == 4 && sub_shape(bias.shape(), 2) == sub_shape(scores.shape(), 2),
          "an attention_bias of shape ", bias.shape(), " does not fit scores of shape ",
          scores.shape());
  return scores + broadcast_to(bias, scores.shape());
}

namespace {

// Which keys each query may see, by any of the forms of a padding mask.
Tensor allowed_by(const Tensor& mask, const Tensor& scores) {
  const int64_t batch = scores.dim(0);
  const int64_t queries = scores.dim(2);
  const int64_t keys = scores.dim(3);
  if (mask.rank() == 2 && mask.dim(1) == 1 && (mask.dim(0) == 1 || mask.dim(0) == batch))
    return unsqueeze(mask > 0, {1, 2});
  if (mask.shape() == Shape{batch, keys}) return unsqueeze(mask > 0, {1, 2});
  if (mask.shape() == Shape{batch, queries, keys}) return unsqueeze(mask > 0, {1});
  if (mask.rank() == 4 && mask.shape() == Shape{batch, 1, mask.dim(3), mask.dim(3)})
    return slice(slice(mask, 2, {keys - queries, queries}), 3, {0, keys}) > 0;
  const bool has_starts = mask.shape() == Shape{2 * batch};
  require(has_starts || mask.shape() == Shape{batch} || mask.shape() == Shape{3 * batch + 2},
          "a mask of shape ", mask.shape(), " does not fit scores of shape ", scores.shape());
  const auto limits = [&](int64_t first) {
    return align_at(cast(slice(mask, 0, {first, batch}), DType::Int64), 0, 4);
  };
  const Tensor positions = iota(mask.workspace(), keys);
  const Tensor is_before_end = positions < limits(0);
  return has_starts ? is_before_end & (positions >= limits(batch)) : is_before_end;
}

struct Heads {
  Tensor query;
  Tensor key;
  Tensor value;
  int64_t past_length = 0;

  void prepend(const Tensor& past_key, const Tensor& past_value) {
    key = concat({past_key, key}, 2);
    value = concat({past_value, value}, 2);
    past_length = past_key.dim(2);
  }
};

// Padding gets a large negative number and not an infinity, so a row of padding alone stays finite.
Tensor masked_scores(Call& call, const Heads& heads, const std::optional<Tensor>& mask,
                     const std::optional<Tensor>& bias) {
  Tensor scores = scaled_scores(call, heads.query, heads.key);
  const double filter = call.get("mask_filter_value", -10000.0);
  if (bias) scores = plus_attention_bias(scores, *bias);
  if (mask)
    scores =
        where(broadcast_to(allowed_by(*mask, scores), scores.shape()), scores, scores + filter);
  if (!call.flag("unidirectional") || scores.dim(2) == 1) return scores;
  return where(
      diagonal_numbers(call.workspace(), scores.dim(2), scores.dim(3)) <= heads.past_length, scores,
      -INFINITY);
}

Tensor weighted_values(const Tensor& scores, const Heads& heads, bool has_bias) {
  return join_heads(matmul_by_head(attention_weights(scores, has_bias), heads.value));
}

// The first three inputs, which may be packed into one or two.
Heads given_heads(Call& call, int64_t count) {
  const auto packed = [&](int64_t index, int64_t part) {
    return swap_axes(pick(input_of_rank(call, index, 5), 3, part), 1, 2);
  };
  if (!call.has_input(1)) return {packed(0, 0), packed(0, 1), packed(0, 2)};
  const Tensor query = split_heads(call.input(0), count);
  if (!call.has_input(2)) return {query, packed(1, 0), packed(1, 1)};
  if (call.input(1).rank() == 4) return {query, call.input(1), input_of_rank(call, 2, 4)};
  return {query, split_heads(call.input(1), count), split_heads(call.input(2), count)};
}

Values multi_head_attention_op(Call& call) {
  refuse_input(call, 8, "past_sequence_length");
  refuse_input(call, 9, "cache_indirection");
  const int64_t count = positive_attribute(call, "num_heads");
  Heads heads = given_heads(call, count);
  require(heads.query.dim(1) == count && heads.key.dim(1) == count && heads.value.dim(1) == count,
          "the inputs do not have ", count, " heads");
  require(heads.key.dim(0) == heads.query.dim(0) && heads.value.dim(0) == heads.query.dim(0),
          "the queries, keys and values must have one batch size");
  if (call.has_input(3)) {
    const int64_t width = count * heads.query.dim(3);
    const Tensors biases =
        split(input_of_rank(call, 3, 1), 0, {width, width, count * heads.value.dim(3)});
    const auto add = [&](Tensor& x, const Tensor& bias) {
      x = x + reshape(bias, {count, 1, x.dim(3)});
    };
    add(heads.query, biases[0]);
    // Keys and values that come as heads are from a cache, and have their bias already.
    if (!call.has_input(1) || call.input(1).rank() != 4) {
      add(heads.key, biases[1]);
      add(heads.value, biases[2]);
    }
  }
  require(call.has_input(6) == call.has_input(7), "past_key and past_value must be given together");
  if (call.has_input(6)) heads.prepend(call.input(6), call.input(7));
  if (call.has_input(4)) {
    const int64_t batch = heads.query.dim(0);
    const int64_t keys = heads.key.dim(2);
    input_of_any_shape(
        call, 4, {{batch}, {3 * batch + 2}, {batch, keys}, {batch, heads.query.dim(2), keys}});
  }
  const Tensor scores = masked_scores(call, heads, call.optional_input(4), call.optional_input(5));
  return {weighted_values(scores, heads, call.has_input(5)), heads.key, heads.value, scores};
}

// Self-attention from the queries, keys and values side by side. The past and the present hold the
// keys and then the values on their first axis.
Values attend_to_self(Call& call, const Tensor& projected, const std::optional<Tensor>& mask,
                      const std::optional<Tensor>& past, const std::optional<Tensor>& bias) {
  refuse_flag(call, "past_present_share_buffer");
  refuse_flag(call, "do_rotary");
  call.ignore("rotary_embedding_dim");  // It goes with do_rotary.
  const int64_t count = positive_attribute(call, "num_heads");
  const Ints widths = call.has("qkv_hidden_sizes")
                          ? call.get<Ints>("qkv_hidden_sizes")
                          : Ints(3, exact_share(projected.dim(2), 3, "features"));
  require(widths.size() == 3, "qkv_hidden_sizes ", widths, " must have 3 entries");
  const Tensors parts = split(projected, 2, widths);
  Heads heads{split_heads(parts[0], count), split_heads(parts[1], count),
              split_heads(parts[2], count)};
  require(!past || (past->rank() == 5 && past->dim(0) == 2),
          "past must hold the keys and the values");
  if (past) heads.prepend(pick(*past, 0, 0), pick(*past, 0, 1));
  const Tensor y = weighted_values(masked_scores(call, heads, mask, bias), heads, bias.has_value());
  if (!call.wants_output(1)) return {y};
  return {y, stack({heads.key, heads.value}, 0)};
}

Values attention_op(Call& call) {
  refuse_input(call, 6, "past_sequence_length");
  const Tensor projected = matmul(input_of_rank(call, 0, 3), input_of_rank(call, 1, 2));
  return attend_to_self(call, plus_bias(call, 2, projected), call.optional_input(3),
                        call.optional_input(4), call.optional_input(5));
}

Values qattention_op(Call& call) {
  input_of_rank(call, 0, 3);
  const int64_t columns = input_of_rank(call, 1, 2).dim(1);
  for (const int64_t index : {4, 7}) {
    if (call.has_input(index)) input_of_any_shape(call, index, {{}, {1}, {columns}});
  }
  const Tensor sums = matmul(centered(call, 0, 6, per_tensor), centered(call, 1, 7, per_column));
  const Tensor scale = scalar_input(call, 3) * per_column(call.input(4), sums);
  const Tensor projected = cast(sums.rounded(), DType::Float32) * convert(scale, DType::Float32);
  return attend_to_self(call, plus_bias(call, 2, convert(projected, scale.type())),
                        call.optional_input(5), call.optional_input(8), std::nullopt);
}

Rules masking_attributes() {
  return {Rule::required<int64_t>("num_heads"),
          {"unidirectional", 0},
          Rule::optional<double>("scale"),
          Rule::optional<double>("mask_filter_value")};
}

OpSignature multi_head_signature() {
  return signature(
      "query key? value? bias? key_padding_mask? attention_bias? past_key? past_value? "
      "past_sequence_length? cache_indirection?",
      "output present_key? present_value? qk?", masking_attributes());
}

OpSignature self_attention_signature(std::string_view inputs) {
  return signature(inputs, "output present?", masking_attributes(),
                   {Rule::optional<Ints>("qkv_hidden_sizes"),
                    {"past_present_share_buffer", 0},
                    {"do_rotary", 0},
                    {"rotary_embedding_dim", 0}});
}

const OpFamily kAttention{
    {"com.microsoft.MultiHeadAttention", multi_head_attention_op, fused(multi_head_signature)},
    {"com.microsoft.Attention", attention_op, fused([] {
       return self_attention_signature(
           "input weights bias? mask_index? past? attention_bias? past_sequence_length?");
     })},
    {"com.microsoft.QAttention", qattention_op, fused([] {
       return self_attention_signature(
           "input weight bias input_scale weight_scale mask_index? input_zero_point? "
           "weight_zero_point? past?");
     })},
};

}  // namespace
}  // namespace parity::microsoft
