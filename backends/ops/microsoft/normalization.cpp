#include "ops/normalization.h"

#include <climits>

#include "ops/activations.h"
#include "ops/microsoft/common.h"

namespace parity::microsoft {
namespace {

Tensor inverse_deviation(Call& call, const Tensor& variance) {
  return 1 / sqrt(variance + call.get<double>("epsilon"));
}

Values simplified_layer_normalization_op(Call& call) {
  const Tensor y = standard_op(call, "RMSNormalization", all_inputs(call));
  if (!call.wants_output(1)) return {y};
  const Tensor x = convert(call.input(0), working_type({call.input(0).type()}));
  const Axes axes = axis_range(normalize_axis(call.get<int64_t>("axis"), x.rank()), x.rank());
  return {y, convert(inverse_deviation(call, mean(square(x), axes)),
                     type_attribute(call, "stash_type", DType::Float32))};
}

// Input 0, with the skip and with the bias at `bias_index`.
Tensor skip_sum(const Call& call, int64_t bias_index) {
  const Tensor& x = input_of_min_rank(call, 0, 2);
  return plus_bias(call, bias_index, x + broadcast_to(call.input(1), x.shape()));
}

Values skip_layer_normalization_op(Call& call) {
  const Tensor total = skip_sum(call, 4);
  const Moments stats = moments(convert(total, DType::Float32), {-1});
  const Tensor inverse = inverse_deviation(call, stats.variance);
  const Tensor y = convert(stats.centered * inverse, total.type());
  return {plus_bias(call, 3, y * input_of_shape(call, 2, {total.dim(-1)})), stats.mean, inverse,
          total};
}

Values skip_simplified_layer_normalization_op(Call& call) {
  const Tensor total = skip_sum(call, 3);
  const Tensor x = convert(total, DType::Float32);
  const Tensor inverse = inverse_deviation(call, mean(square(x), {-1}));
  return {convert(x * inverse, total.type()) * input_of_shape(call, 2, {total.dim(-1)}),
          full_like(inverse, 0), inverse, total};
}

// Input `index` of an embedding op as floats: all of it, or the rows that `ids` name.
using Table = Tensor (*)(const Call& call, int64_t index, const std::optional<Tensor>& ids);

Tensor float_rows(const Call& call, int64_t index, const std::optional<Tensor>& ids) {
  if (!ids) return input_of_rank(call, index, 1);
  const Tensor& table = input_of_rank(call, index, 2);
  check_range(*ids, 0, table.dim(0) - 1, "id");
  return take(table, cast(*ids, DType::Int64), 0);
}

Tensor quantized_rows(const Call& call, int64_t index, const std::optional<Tensor>& ids) {
  constexpr int64_t kToScale = 6;
  constexpr int64_t kToZeroPoint = 11;
  const Tensor scale = scalar_input(call, index + kToScale);
  return (cast(float_rows(call, index, ids), scale.type()) -
          cast(scalar_input(call, index + kToZeroPoint), scale.type())) *
         scale;
}

Values embed_and_normalize(Call& call, Table table, const std::optional<Tensor>& positions) {
  const Tensor& ids = input_of_rank(call, 0, 2);
  call.ignore("mask_index_type");  // It only guides shape inference.
  require(call.has_input(1) == call.has_input(4),
          "segment_ids and segment_embedding must be given together");
  Tensor total = table(call, 2, ids);
  const auto add_rows = [&](int64_t index, const Tensor& rows) {
    total = total + broadcast_to(table(call, index, rows), total.shape());
  };
  add_rows(3, positions ? *positions : iota(call.workspace(), ids.dim(1)));
  if (call.has_input(1)) add_rows(4, call.input(1));
  const Moments stats = moments(total, {-1});
  const Tensor y = stats.centered * inverse_deviation(call, stats.variance) *
                       broadcast_to(table(call, 5, std::nullopt), total.shape()) +
                   broadcast_to(table(call, 6, std::nullopt), total.shape());
  const Tensor is_word = not_equal(input_or_zeros(call, 7, ids.shape()), 0);
  return {y, squeeze(sum(cast(is_word, DType::Int32), {1}), {1}), total};
}

Values embed_layer_normalization_op(Call& call) {
  return embed_and_normalize(call, float_rows, call.optional_input(8));
}

Values qembed_layer_normalization_op(Call& call) {
  return embed_and_normalize(call, quantized_rows, std::nullopt);
}

Values group_norm_op(Call& call) {
  const bool is_last = call.flag("channels_last");
  const auto swap_layout = [&](const Tensor& x, auto swap) { return is_last ? x : swap(x); };
  Tensor x = swap_layout(input_of_rank(call, 0, 4), channels_last);
  if (call.has_input(3)) {
    const Tensor& skip = call.input(3);
    x = x +
        broadcast_to(skip.rank() == 2 ? unsqueeze(skip, {1, 2}) : swap_layout(skip, channels_last),
                     x.shape());
  }
  x = plus_bias(call, 4, x);
  const int64_t groups = positive_attribute(call, "groups");
  const Moments stats =
      moments(split_axis(x, 3, {groups, exact_share(x.dim(3), groups, "channels")}), {1, 2, 4});
  const Tensor normal =
      reshape(stats.centered * inverse_deviation(call, stats.variance), x.shape());
  const Tensor y =
      plus_bias(call, 2, normal * convert(input_of_shape(call, 1, {x.dim(3)}), x.type()));
  const auto activation = call.get<int64_t>("activation");
  require(activation == 0 || activation == 1, "activation must be 0 or 1, not ", activation);
  return {swap_layout(activation == 1 ? swish(y, 1) : y, channels_first),
          swap_layout(x, channels_first)};
}

// It is in the default domain, in every opset.
OpSignature simplified_signature() {
  OpSignature result =
      signature("X scale", "Y inv_std_var?", {{"axis", -1}, {"epsilon", 1e-5}, {"stash_type", 1}});
  result.last_opset = INT_MAX;
  return result;
}

OpSignature skip_signature(std::string_view inputs) {
  return signature(inputs, "output mean? inv_std_var? input_skip_bias_sum?", {{"epsilon", 1e-12}});
}

OpSignature embed_signature() {
  return signature(
      "input_ids segment_ids? word_embedding position_embedding segment_embedding? gamma beta "
      "mask? position_ids?",
      "output mask_index? embedding_sum?",
      {{"epsilon", 1e-12}, Rule::optional<int64_t>("mask_index_type")});
}

OpSignature qembed_signature() {
  return signature(
      "input_ids segment_ids? word_embedding position_embedding segment_embedding? gamma beta "
      "mask? word_scale position_scale segment_scale? gamma_scale beta_scale word_zero_point "
      "position_zero_point segment_zero_point? gamma_zero_point beta_zero_point",
      "layernorm_out mask_index_out", {{"epsilon", 1e-12}});
}

Rules group_norm_attributes() {
  return {Rule::required<int64_t>("groups"),
          Rule::required<int64_t>("activation"),
          {"channels_last", 1},
          {"epsilon", 1e-5}};
}

const OpFamily kNormalization{
    {"SimplifiedLayerNormalization", simplified_layer_normalization_op,
     fused(simplified_signature)},
    {"com.microsoft.SkipLayerNormalization", skip_layer_normalization_op,
     fused([] { return skip_signature("input skip gamma beta? bias?"); })},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_simplified_layer_normalization_op,
     fused([] { return skip_signature("input skip gamma bias?"); })},
    {"com.microsoft.EmbedLayerNormalization", embed_layer_normalization_op, fused(embed_signature)},
    {"com.microsoft.QEmbedLayerNormalization", qembed_layer_normalization_op,
     fused(qembed_signature)},
    {"com.microsoft.GroupNorm", group_norm_op,
     fused([] { return signature("X gamma beta", "Y", group_norm_attributes()); })},
    {"com.microsoft.SkipGroupNorm", group_norm_op,
     fused([] { return signature("X gamma beta skip bias?", "Y S?", group_norm_attributes()); })},
};

}  // namespace
}  // namespace parity::microsoft
