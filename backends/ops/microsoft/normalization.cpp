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
  const Tensor& x = input_of_tokens(call, 0);
  std::vector<Shape> shapes{x.shape()};
  if (x.rank() == 3)
    shapes.insert(shapes.end(), {with_dim(x.shape(), 0, 1), sub_shape(x.shape(), 1)});
  return plus_bias(call, bias_index, x + input_of_any_shape(call, 1, shapes));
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
  const auto as_wide = [&](int64_t index, const std::optional<Tensor>& rows) {
    const Tensor x = table(call, index, rows);
    require(x.dim(-1) == total.dim(-1), "input ", index, " must have ", total.dim(-1),
            " features, not ", x.dim(-1));
    return x;
  };
  total = total + as_wide(3, positions ? *positions : iota(call.workspace(), ids.dim(1)));
  if (call.has_input(1)) total = total + as_wide(4, input_of_shape(call, 1, ids.shape()));
  const Moments stats = moments(total, {-1});
  const Tensor y =
      stats.centered * inverse_deviation(call, stats.variance) * as_wide(5, std::nullopt) +
      as_wide(6, std::nullopt);
  const Tensor is_word = not_equal(input_or_zeros(call, 7, ids.shape()), 0);
  return {y, squeeze(sum(cast(is_word, DType::Int32), {1}), {1}), total};
}

Values embed_layer_normalization_op(Call& call) {
  const Shape& tokens = input_of_rank(call, 0, 2).shape();
  if (call.has_input(8)) input_of_any_shape(call, 8, {tokens, with_dim(tokens, 0, 1)});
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
    const Shape& image = call.input(0).shape();
    const Shape per_channel =
        is_last ? Shape{x.dim(0), 1, 1, x.dim(3)} : Shape{x.dim(0), x.dim(3), 1, 1};
    const Tensor skip = input_of_any_shape(call, 3, {image, per_channel, {x.dim(0), x.dim(3)}});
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

constexpr OpTraits centering(OpSignature (*signature)()) {
  OpTraits traits = fused(signature);
  traits.may_keep_running_mean = true;
  return traits;
}

const OpFamily kNormalization{
    {"SimplifiedLayerNormalization", simplified_layer_normalization_op,
     fused(simplified_signature)},
    {"com.microsoft.SkipLayerNormalization", skip_layer_normalization_op,
     centering([] { return skip_signature("input skip gamma beta? bias?"); })},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_simplified_layer_normalization_op,
     fused([] { return skip_signature("input skip gamma bias?"); })},
    {"com.microsoft.EmbedLayerNormalization", embed_layer_normalization_op,
     centering(embed_signature)},
    {"com.microsoft.QEmbedLayerNormalization", qembed_layer_normalization_op,
     centering(qembed_signature)},
    {"com.microsoft.GroupNorm", group_norm_op,
     centering([] { return signature("X gamma beta", "Y", group_norm_attributes()); })},
    {"com.microsoft.SkipGroupNorm", group_norm_op, centering([] {
       return signature("X gamma beta skip bias?", "Y S?", group_norm_attributes());
     })},
};

}  // namespace
}  // namespace parity::microsoft
