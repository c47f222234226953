#include "ops/activations.h"
#include "ops/heads.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

// Input `index` as [batch, heads, sequence, features]. Rank 3 packs the heads into its last axis.
Tensor unpack_heads(Call& call, int64_t index, const char* heads_attribute) {
  const Tensor& x = call.input(index);
  if (x.rank() != 3) {
    call.ignore(heads_attribute);  // The shape says it.
    return input_of_rank(call, index, 4);
  }
  return split_heads(x, positive_attribute(call, heads_attribute));
}

// The reverse, where input 0 was packed.
Tensor repack_heads(const Call& call, const Tensor& y) {
  return call.input(0).rank() == 3 ? join_heads(y) : y;
}

// What the masks add to scores of this shape. Empty where there is no mask.
std::optional<Tensor> mask_bias(Call& call, const Tensor& scores, int64_t past_length) {
  Workspace& workspace = call.workspace();
  const int64_t queries = scores.dim(2);
  const int64_t keys = scores.dim(3);
  std::optional<Tensor> bias;
  const auto allow_only = [&](const Tensor& is_allowed) {
    bias = where(is_allowed, bias.value_or(scalar(workspace, scores.type(), 0)), -INFINITY);
  };
  if (call.has_input(3)) {
    const Tensor& mask = call.input(3);
    if (mask.type() == DType::Bool) {
      allow_only(mask);
    } else {
      bias = convert(mask, scores.type());
    }
    if (call.version() >= 24 && bias->rank() > 0 && bias->dim(-1) < keys)
      bias = fit_axis(*bias, -1, keys, -INFINITY);
  }
  // The queries are the last of the valid keys, whichever cache holds those before them.
  Tensor keys_before = scalar(workspace, DType::Int64, past_length);
  if (call.has_input(6)) {
    const Tensor valid_keys = align_at(input_of_shape(call, 6, {scores.dim(0)}), 0, 4);
    allow_only(iota(workspace, keys) < valid_keys);
    if (!call.has_input(4)) keys_before = valid_keys - queries;
  }
  const auto keys_ahead = [&] { return diagonal_numbers(workspace, queries, keys) - keys_before; };
  if (call.flag("is_causal")) allow_only(keys_ahead() <= 0);
  for (const auto& [name, side] : {std::pair{"left_window_size", -1}, {"right_window_size", 1}}) {
    const auto reach = call.get<int64_t>(name, -1);
    require(reach >= -1, name, " ", reach, " is below -1");
    if (reach >= 0) allow_only(side * keys_ahead() <= std::min(reach, queries + keys));
  }
  return bias ? std::optional(broadcast_to(*bias, scores.shape())) : std::nullopt;
}

Values attention_op(Call& call) {
  const Tensor query = unpack_heads(call, 0, "q_num_heads");
  Tensor key = unpack_heads(call, 1, "kv_num_heads");
  Tensor value = unpack_heads(call, 2, "kv_num_heads");
  require(call.has_input(4) == call.has_input(5), "past_key and past_value must be given together");
  const int64_t past_length = call.has_input(4) ? call.input(4).dim(2) : 0;
  if (call.has_input(4)) {
    key = concat({call.input(4), key}, 2);
    value = concat({call.input(5), value}, 2);
  }
  const DType type = working_type(
      {query.type(), value.type(), type_attribute(call, "softmax_precision", query.type())});
  const double scale = call.get("scale", 1 / std::sqrt(query.dim(3)));
  const auto cap = call.get<double>("softcap");
  const auto stage = call.get<int64_t>("qk_matmul_output_mode");
  require(stage >= 0 && stage <= 3, "qk_matmul_output_mode ", stage, " is out of range [0, 3]");

  const Tensor scores =
      matmul_by_head(convert(query, type) * scale, swap_axes(convert(key, type), 2, 3));
  const Tensor capped = cap != 0 ? cap * tanh(scores / cap) : scores;
  const std::optional<Tensor> bias = mask_bias(call, capped, past_length);
  const Tensor masked = bias ? where(equal(*bias, -INFINITY), -INFINITY, capped + *bias) : capped;
  // A query that may see no key gives zeros.
  const auto is_blind = bias ? std::optional(equal(max(*bias, {3}), -INFINITY)) : std::nullopt;
  const auto unless_blind = [&](const Tensor& x) { return is_blind ? where(*is_blind, 0, x) : x; };
  const Tensor weights = unless_blind(softmax(unless_blind(masked), {3}));
  const Tensor y = repack_heads(call, unless_blind(matmul_by_head(weights, convert(value, type))));
  Values outputs{convert(y, query.type()), key, value};
  if (call.wants_output(3))
    outputs.emplace_back(convert(Tensors{scores, capped, masked, weights}[stage], query.type()));
  return outputs;
}

Tensor rotary_embedding_op(Call& call) {
  const Tensor x = unpack_heads(call, 0, "num_heads");
  const auto requested = call.get<int64_t>("rotary_embedding_dim");
  const int64_t rotated = requested == 0 ? x.dim(3) : requested;
  const int64_t pairs = exact_share(rotated, 2, "rotated features");
  const auto cache = [&](int64_t index) {
    const Tensor& table = input_of_rank(call, index, call.has_input(3) ? 2 : 3);
    require(table.dim(-1) == pairs, "cache ", table.shape(), " does not fit ", pairs, " pairs");
    return call.has_input(3) ? take(table, checked_indices(call.input(3), table.dim(0)), 0) : table;
  };
  return repack_heads(call, turn_pairs(x, cache(1), cache(2), call.flag("interleaved")));
}

const OpFamily kAttention{
    {"Attention",
     attention_op,
     {.length_inputs = {6}, .error_scale = ErrorScale::Steps, .has_float32_step = takes_float64}},
    {"RotaryEmbedding", rotary_embedding_op},
};

}  // namespace
}  // namespace parity
