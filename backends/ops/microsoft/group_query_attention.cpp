#include "ops/microsoft/cache_format.h"
#include "ops/microsoft/grouped_heads.h"
#include "ops/microsoft/key_value_cache.h"

namespace parity::microsoft {
namespace {

KeyValueCache group_query_cache(Call& call, const Tensor& query, const Tensor& key) {
  const Shape per_entry{query.dim(0)};
  Ints totals = read_ints(reshape(input_of_min_rank(call, 5, 1), per_entry));
  for (int64_t& total : totals) ++total;
  return {
      call.workspace(),
      {.queries = query.dim(2),
       .fresh = key.dim(2),
       .capacity = call.has_input(3) ? input_of_rank(call, 3, 4).dim(2) : 0,
       .length = read_int(call.input(6)),
       .totals = totals,
       .counts = call.has_input(16) ? std::optional(read_ints(input_of_shape(call, 16, per_entry)))
                                    : std::nullopt,
       .window =
           call.flag("sliding_window_cache") ? positive_attribute(call, "local_window_size") : 0}};
}

// [batch, 1, queries, keys]. Padding sees what the last token sees.
Tensor visible_keys(Call& call, const KeyValueCache& cache, int64_t keys) {
  const Tensor key = iota(call.workspace(), keys);
  const Tensor last = cache.each(&KeyValueCache::Tokens::total) - 1;
  if (!call.flag("causal")) {
    require(call.get<int64_t>("local_window_size") == -1,
            "local_window_size needs causal attention");
    return key <= unsqueeze(last, {1, 3});
  }
  const Tensor query = unsqueeze(minimum(cache.query_positions(), last), {1, 3});
  return (key <= query) & is_in_window(call, query, keys);
}

// For a first prompt, only the first of the position_ids counts. A padding query takes the position
// of the last token if its own lies past the tables.
Tensor rotary_positions(const Call& call, const KeyValueCache& cache) {
  Tensor positions = cache.query_positions();
  if (call.has_input(9)) {
    const Tensor& given = input_of_rank(call, 9, 2);
    require(given.dim(0) == positions.dim(0) && given.dim(1) >= positions.dim(1), "position_ids ",
            given.shape(), " do not cover tokens of shape ", positions.shape());
    return cache.is_prompt() ? pick(flatten(given), 0, 0) + positions
                             : input_of_shape(call, 9, positions.shape());
  }
  if (!call.has_input(7)) return positions;
  const Tensor last = cache.each(&KeyValueCache::Tokens::total) - 1;
  return where(positions < call.input(7).dim(0), positions, minimum(positions, last));
}

Values group_query_attention_op(Call& call) {
  require(call.has_input(3) == call.has_input(4), "past_key and past_value must be given together");
  require(call.has_input(14) == call.has_input(15),
          "q_norm_weight and k_norm_weight must be given together");
  if (call.has_input(4)) input_of_shape(call, 4, call.input(3).shape());
  const Tensors given = grouped_heads(call, query_key_value(call));
  const KeyValueCache cache = group_query_cache(call, given[0], given[1]);
  const Tensor positions = rotary_positions(call, cache);
  const auto prepared = [&](const Tensor& x, int64_t norm_index, const char* own_epsilon) {
    const double epsilon = call.get(own_epsilon, call.get<double>("qk_norm_epsilon"));
    return turned_head(call, 7, normalized_head(call, x, norm_index, epsilon), positions);
  };
  // New tokens are read as the cache holds them. This gives all the tokens, and the present.
  const auto remembered = [&](const Tensor& x, int64_t index, const char* mode) {
    const std::optional<Tensor> past = call.optional_input(index);
    const CacheFormat format(call, mode, index + 9, x, past.value_or(x).type(),
                             call.get<int64_t>("kv_cache_bit_width", 8));
    const Tensor history = cache.history(past, format.stored(x));
    return std::pair(format.real(history), cache.present(history));
  };
  const auto [keys, present_key] =
      remembered(prepared(given[1], 15, "k_norm_epsilon"), 3, "k_quant_type");
  const auto [values, present_value] = remembered(given[2], 4, "v_quant_type");

  Tensor scores = capped_scores(call, prepared(given[0], 14, "q_norm_epsilon"), keys);
  if (call.has_input(10)) scores = plus_attention_bias(scores, call.input(10));
  const Tensor is_visible = visible_keys(call, cache, keys.dim(2));
  const bool has_sinks = call.get<int64_t>("smooth_softmax") == 1 || call.has_input(11);
  const Tensor weights = visible_weights(
      scores, is_visible, call.has_input(10),
      has_sinks ? std::optional(input_or_zeros(call, 11, {scores.dim(1)})) : std::nullopt);
  Values outputs{join_heads(matmul_by_head(weights, cache.without_padding(values))), present_key,
                 present_value};
  const auto stage = call.get<int64_t>("qk_output");
  require(stage >= 0 && stage <= 2, "qk_output ", stage, " is out of range [0, 2]");
  if (stage > 0) outputs.emplace_back(stage == 1 ? where(is_visible, scores, 0) : weights);
  return outputs;
}

OpSignature group_query_signature() {
  return signature(
      "query key? value? past_key? past_value? seqlens_k total_sequence_length cos_cache? "
      "sin_cache? position_ids? attention_bias? head_sink? k_scale? v_scale? q_norm_weight? "
      "k_norm_weight? query_seqlens?",
      "output present_key? present_value? output_qk?",
      grouped_attributes({{"softcap", 0.0},
                          {"causal", 1},
                          {"local_window_size", -1},
                          {"sliding_window_cache", 0},
                          {"smooth_softmax", -1},
                          {"qk_output", 0},
                          {"qk_norm_epsilon", 1e-6},
                          Rule::optional<double>("q_norm_epsilon"),
                          Rule::optional<double>("k_norm_epsilon"),
                          {"k_quant_type", "NONE"},
                          {"v_quant_type", "NONE"},
                          Rule::optional<int64_t>("kv_cache_bit_width")}));
}

const OpFamily kGroupQueryAttention{
    {"com.microsoft.GroupQueryAttention",
     group_query_attention_op,
     {.shaping_inputs = {6},
      .positive_inputs = {12, 13},
      .error_scale = ErrorScale::Steps,
      .signature = group_query_signature}},
};

}  // namespace
}  // namespace parity::microsoft
