// Mixtures of experts: each token goes through the few small networks that its router picks.
#include <algorithm>
#include <functional>

#include "ops/activations.h"
#include "ops/microsoft/packed.h"

namespace parity::microsoft {
namespace {

// One layer of some experts, applied to [experts, tokens, features]. The layers are numbered from
// 0.
using ExpertLayer = std::function<Tensor(int64_t layer, const Tensor& experts, const Tensor& x)>;

Tensor of_experts(const Tensor& x, const Tensor& experts, int64_t count) {
  require(x.dim(0) == count, "shape ", x.shape(), " does not hold ", count, " experts");
  return take(x, experts, 0);
}

Tensor expert_product(const Call& call, const Tensor& x, const Tensor& weights, int64_t bias_index,
                      const Tensor& experts) {
  Tensor y = matmul(x, swap_axes(convert(weights, x.type()), 1, 2));
  if (!call.has_input(bias_index)) return y;
  const Tensor bias = input_of_shape(call, bias_index, {call.input(1).dim(1), y.dim(2)});
  return y + unsqueeze(take(bias, experts, 0), {1});
}

// `linear` is the result of the third layer, if there is one.
Tensor expert_activation(Call& call, Tensor x, std::optional<Tensor> linear) {
  refuse_flag(call, "swiglu_limit_after_activation");
  const auto& name = call.get<std::string>("activation_type");
  const auto fusion = call.get<int64_t>("swiglu_fusion");
  const auto alpha = call.get<double>("activation_alpha");
  const auto beta = call.get<double>("activation_beta");
  const double limit = call.get<double>("swiglu_limit", INFINITY);
  if ((name == "swiglu" || name == "geglu") && !linear) {
    // Files from before swiglu_fusion existed interleave the two halves too.
    const int64_t half = exact_share(x.dim(2), 2, "features");
    const Tensor both =
        fusion == 2 ? split_axis(x, 2, {2, half}) : swap_axes(split_axis(x, 2, {half, 2}), 2, 3);
    x = pick(both, 2, 0);
    linear = pick(both, 2, 1);
  }
  if (name == "swiglu" && linear)
    return swish(minimum(x, limit), alpha) * (clamp(*linear, -limit, limit) + beta);
  const auto activation = call.choice<Activation>(
      "activation_type", {{"relu", relu},
                          {"relu2", [](const Tensor& y) { return square(relu(y)); }},
                          {"gelu", tanh_gelu},
                          {"geglu", tanh_gelu},
                          {"silu", [](const Tensor& y) { return swish(y, 1); }},
                          {"identity", [](const Tensor& y) { return y; }}});
  return linear ? activation(x) * *linear : activation(x);
}

// `shares` holds the weight of each expert for each token.
Tensor mixture(Call& call, const Tensor& shares, const ExpertLayer& layer, bool has_third_layer) {
  refuse_flag(call, "use_sparse_mixer");
  const Tensor& input = input_of_tokens(call, 0);
  const Tensor x = merge_axes(input, 0, input.rank() - 1);
  const int64_t tokens = x.dim(0);
  const int64_t count = shares.dim(1);
  const int64_t k = positive_attribute(call, "k");
  require(k <= count, "cannot pick ", k, " of ", count, " experts");
  const Tensor ranked = argsort(input_of_shape(call, 1, {tokens, count}), 1, true);
  const Tensor picked = slice(ranked, 1, {0, k});
  Tensor weights = gather(shares, picked, 1);
  if (call.flag("normalize_routing_weights")) weights = weights / one_if_zero(sum(weights, {1}));

  const auto run = [&](const Tensor& experts, const Tensor& rows) {
    const auto linear = has_third_layer ? std::optional(layer(2, experts, rows)) : std::nullopt;
    return layer(1, experts, expert_activation(call, layer(0, experts, rows), linear));
  };
  // A few tokens each fetch their own experts. Many are cheaper to run through all of them.
  const Shape results{tokens, k, x.dim(1)};
  const Tensor y =
      tokens * k < count
          ? reshape(run(flatten(picked), reshape(broadcast_to(unsqueeze(x, {1}), results),
                                                 {tokens * k, 1, x.dim(1)})),
                    results)
          : gather(swap_axes(run(iota(call.workspace(), count), unsqueeze(x, {0})), 0, 1),
                   unsqueeze(picked, {2}), 1);
  return reshape(sum(y * unsqueeze(weights, {2}), {1}), input.shape());
}

Tensor router_shares(const Call& call) { return softmax(input_of_rank(call, 1, 2), {1}); }

Tensor moe_op(Call& call) {
  const auto layer = [&](int64_t number, const Tensor& experts, const Tensor& x) {
    const int64_t index = 2 + 2 * number;
    const Tensor weights = of_experts(input_of_rank(call, index, 3), experts, call.input(1).dim(1));
    return expert_product(call, x, weights, index + 1, experts);
  };
  return mixture(call, router_shares(call), layer, call.has_input(6));
}

int64_t expert_bits(Call& call, int64_t layer) {
  return call.get(str("fc", layer + 1, "_expert_weight_bits"),
                  call.get<int64_t>("expert_weight_bits"));
}

// Unless the node says that its weights are raw, each provider reads them in its own layout. CUDA's
// shows in their shape, which packs the outputs of a layer and not its inputs.
bool has_prepacked_weights(Call& call) {
  const auto layout = call.get<int64_t>("weights_prepacked");
  const auto is_transposed = [&](int64_t layer) {
    const int64_t index = 2 + 3 * layer;
    if (!call.has_input(index + 1) || call.input(index + 1).rank() < 2) return false;
    const Tensor& weights = input_of_rank(call, index, 3);
    const int64_t outputs = call.input(index + 1).dim(1);
    const int64_t bits = std::clamp<int64_t>(expert_bits(call, layer), 1, 8);
    return weights.dim(1) != outputs && weights.dim(2) * 8 == outputs * bits;
  };
  return layout == 1 || (layout != 0 && (is_transposed(0) || is_transposed(1)));
}

Tensor qmoe_op(Call& call) {
  require<Unsupported>(call.get<std::string>("quant_type") == "int",
                       "attribute quant_type is supported only as \"int\"");
  require<Unsupported>(!has_prepacked_weights(call), "prepacked weights are not supported");
  call.ignore("accuracy_level");  // It allows less accuracy, and never asks for it.
  const auto block = call.get<int64_t>("block_size");
  const Ints widths{expert_bits(call, 0), expert_bits(call, 1), expert_bits(call, 2)};
  const auto layer = [&](int64_t number, const Tensor& experts, const Tensor& x) {
    const int64_t index = 2 + 3 * number;
    const int64_t bits = widths[number];
    const auto part = [&](const Tensor& all) {
      return of_experts(all, experts, call.input(1).dim(1));
    };
    const Shape& shape = input_of_rank(call, index, 3).shape();
    const Tensor codes = unpack_bits(part(call.input(index)), bits, x.dim(2));
    input_of_shape(call, index, with_dim(shape, 2, ceil_div(x.dim(2) * bits, 8)));
    require<Invalid>(call.has_input(index + 1), "the scales of layer ", number + 1, " are missing");
    const Tensor scales = part(call.input(index + 1));
    input_of_any_shape(call, index + 1,
                       {{shape[0], shape[1]}, {shape[0], shape[1], scales.dim(-1)}});
    const auto given = call.optional_input(11 + number);
    const Tensor zero_points =
        block_zero_points(given ? std::optional(part(*given)) : std::nullopt, scales, bits);
    // Without blocks, a whole row has one scale.
    const Tensor weights =
        scales.rank() == 2
            ? dequantize_blocks(codes, unsqueeze(scales, {2}), unsqueeze(zero_points, {2}),
                                x.dim(2))
            : dequantize_blocks(
                  codes, scales, zero_points,
                  block > 0 ? block : exact_share(x.dim(2), scales.dim(-1), "features"));
    return expert_product(call, x, weights, index + 2, experts);
  };
  const Tensor shares = call.has_input(14)
                            ? input_of_shape(call, 14, input_of_rank(call, 1, 2).shape())
                            : router_shares(call);
  return mixture(call, shares, layer, call.has_input(8));
}

// The op's definition promises float activations only to blocks of 4 bits.
std::optional<CoarseFactor> factor_of_experts(Call& call) {
  const auto block = call.get<int64_t>("block_size");
  const bool is_coarse = call.get<int64_t>("accuracy_level") == 4 || expert_bits(call, 0) != 4 ||
                         expert_bits(call, 1) != 4;
  return block > 0 && is_coarse ? std::optional(CoarseFactor{DType::Int8, block}) : std::nullopt;
}

Rules mixture_attributes() {
  return {{"k", 1},
          {"normalize_routing_weights", 0},
          {"use_sparse_mixer", 0},
          {"activation_type", "relu"},
          {"activation_alpha", 1.0},
          {"activation_beta", 0.0},
          {"swiglu_fusion", 0},
          Rule::optional<double>("swiglu_limit"),
          {"swiglu_limit_after_activation", 0}};
}

OpSignature moe_signature() {
  return signature(
      "input router_probs fc1_weights fc1_bias? fc2_weights fc2_bias? fc3_weights? fc3_bias?",
      "output", mixture_attributes());
}

OpSignature qmoe_signature() {
  return signature(
      "input router_probs fc1_weights fc1_scales? fc1_bias? fc2_weights fc2_scales? fc2_bias? "
      "fc3_weights? fc3_scales? fc3_bias? fc1_zero_points? fc2_zero_points? fc3_zero_points? "
      "router_weights? fc1_global_scale? fc2_global_scale? fc1_act_scale? fc2_act_scale? "
      "fc1_act_block_scale? fc2_act_block_scale?",
      "output", mixture_attributes(),
      {{"quant_type", "int"},
       {"expert_weight_bits", 4},
       Rule::optional<int64_t>("fc1_expert_weight_bits"),
       Rule::optional<int64_t>("fc2_expert_weight_bits"),
       Rule::optional<int64_t>("fc3_expert_weight_bits"),
       {"block_size", 0},
       {"accuracy_level", 0},
       {"weights_prepacked", -1}});
}

const OpFamily kExperts{
    {"com.microsoft.MoE", moe_op, fused(moe_signature)},
    {"com.microsoft.QMoE",
     qmoe_op,
     {.error_scale = ErrorScale::Steps,
      .coarse_factor = factor_of_experts,
      .signature = qmoe_signature}},
};

}  // namespace
}  // namespace parity::microsoft
