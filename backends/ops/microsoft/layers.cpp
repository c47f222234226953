// Matrix products, convolutions and pools: ONNX's own, in another layout or with an activation.
#include "ops/activations.h"
#include "ops/convolution.h"
#include "ops/microsoft/common.h"

namespace parity::microsoft {
namespace {

// `parameters` are those of ONNX's op of that name, in the order of its attributes or inputs.
Tensor activated(const Tensor& x, const std::string& name, const std::vector<double>& parameters) {
  if (name.empty()) return x;
  if (name == "HardSwish") return hard_swish(x);
  const auto parameter = [&](size_t index) {
    require(index < parameters.size(), "activation ", name, " lacks parameter ", index);
    return parameters[index];
  };
  if (name == "Clip") return clamp(x, parameter(0), parameter(1));
  if (name == "Selu") return parameter(1) * elu(x, parameter(0));
  if (name == "ParametricSoftplus") return parameter(0) * softplus(parameter(1) * x);
  const auto at = [&](size_t index) {
    return ActivationParameters(index < parameters.size() ? std::vector{parameters[index]}
                                                          : std::vector<double>{});
  };
  ActivationParameters alpha = at(0);
  ActivationParameters beta = at(1);
  return activation_named(name, alpha, beta)(x);
}

Tensor fused_gemm_op(Call& call) {
  input_of_rank(call, 0, 2);
  const auto activation = call.get<std::string>("activation", "");
  std::vector<double> parameters;
  for (const char* name :
       {"activation_alpha", activation == "Selu" ? "activation_gamma" : "activation_beta"}) {
    if (!call.has(name)) break;
    parameters.push_back(call.get<double>(name));
  }
  return activated(standard_op(call, "Gemm", all_inputs(call)), activation, parameters);
}

Tensor fused_mat_mul_op(Call& call) {
  const auto factor = [&](int64_t index, const char* transposed, const char* batch_is_second) {
    Tensor x = call.input(index);
    if (call.flag(batch_is_second)) x = move_axis(input_of_min_rank(call, index, 3), 0, -2);
    return call.flag(transposed) && x.rank() > 1 ? swap_axes(x, -1, -2) : x;
  };
  const Tensor y = matmul(factor(0, "transA", "transBatchA"), factor(1, "transB", "transBatchB"));
  const auto alpha = call.get<double>("alpha");
  return alpha == 1 ? y : y * alpha;
}

Tensor gemm_fast_gelu_op(Call& call) {
  return tanh_gelu(plus_bias(call, 2, matmul(call.input(0), call.input(1))));
}

// Adds the residual Z to a convolution's result, and applies the activation.
Tensor finished_conv(Call& call, const Tensor& y) {
  return activated(call.has_input(3) ? y + input_of_shape(call, 3, y.shape()) : y,
                   call.get<std::string>("activation", ""),
                   call.get("activation_params", std::vector<double>{}));
}

Tensor fused_conv_op(Call& call) {
  return finished_conv(call, convolve(call, call.input(0), call.input(1), call.optional_input(2)));
}

Tensor convolve_channels_last(Call& call, const Tensor& filters) {
  return channels_last(
      convolve(call, channels_first(call.input(0)), filters, call.optional_input(2)));
}

Tensor nhwc_fused_conv_op(Call& call) {
  return finished_conv(call, convolve_channels_last(call, call.input(1)));
}

// The tools that write this op move the channels of the filters too.
Tensor nhwc_conv_op(Call& call) {
  return convolve_channels_last(call, channels_first(call.input(1)));
}

Tensor nhwc_max_pool_op(Call& call) {
  return channels_last(standard_op(call, "MaxPool", {channels_first(call.input(0))}));
}

Tensor cdist_op(Call& call) {
  const Tensor& a = input_of_rank(call, 0, 2);
  const Tensor b = input_of_shape(call, 1, {call.input(1).dim(0), a.dim(1)});
  const auto& metric = call.get<std::string>("metric");
  require<Unsupported>(metric == "euclidean" || metric == "sqeuclidean", "metric \"", metric,
                       "\" is not supported");
  // Multiplied out, it needs no tensor of every difference.
  const Tensor squares = relu(sum(square(a), {1}) + swap_axes(sum(square(b), {1}), 0, 1) -
                              2 * matmul(a, swap_axes(b, 0, 1)));
  return metric == "euclidean" ? sqrt(squares) : squares;
}

OpSignature fused_gemm_signature() {
  return signature("A B C?", "Y",
                   {{"transA", 0},
                    {"transB", 0},
                    {"alpha", 1.0},
                    {"beta", 1.0},
                    Rule::optional<std::string>("activation"),
                    Rule::optional<double>("activation_alpha"),
                    Rule::optional<double>("activation_beta"),
                    Rule::optional<double>("activation_gamma")});
}

OpSignature fused_mat_mul_signature() {
  return signature(
      "A B", "Y",
      {{"transA", 0}, {"transB", 0}, {"transBatchA", 0}, {"transBatchB", 0}, {"alpha", 1.0}});
}

OpSignature fused_conv_signature() {
  return signature("X W B? Z?", "Y", window_attributes(),
                   {{"group", 1},
                    Rule::optional<std::string>("activation"),
                    Rule::optional<std::vector<double>>("activation_params")});
}

constexpr std::string_view kGridSample = "GridSample";
constexpr std::string_view kTrilu = "Trilu";

OpSignature grid_sample_signature() {
  return signature("X Grid", "Y",
                   {{"mode", "bilinear"}, {"padding_mode", "zeros"}, {"align_corners", 0}});
}

OpSignature trilu_signature() { return signature("X k?", "Y", {{"upper", 1}}); }

const OpFamily kLayers{
    {"com.microsoft.FusedGemm", fused_gemm_op, fused(fused_gemm_signature)},
    {"com.microsoft.FusedMatMul", fused_mat_mul_op, fused(fused_mat_mul_signature)},
    {"com.microsoft.TransposeMatMul", fused_mat_mul_op, fused(fused_mat_mul_signature)},
    {"com.microsoft.GemmFastGelu", gemm_fast_gelu_op,
     fused([] { return signature("X W bias?", "Y"); })},
    {"com.microsoft.FusedConv", fused_conv_op, fused(fused_conv_signature)},
    {"com.microsoft.NhwcFusedConv", nhwc_fused_conv_op, fused(fused_conv_signature)},
    {"com.microsoft.NhwcConv", nhwc_conv_op,
     fused([] { return signature("X W B?", "Y", window_attributes(), {{"group", 1}}); })},
    {"com.microsoft.NhwcMaxPool", nhwc_max_pool_op,
     fused([] { return signature("x", "y", window_attributes(), {{"ceil_mode", 0}}); })},
    {"com.microsoft.CDist", cdist_op,
     fused([] { return signature("A B", "C", {{"metric", "sqeuclidean"}}); })},
    {"com.microsoft.GridSample",
     alias_op<kGridSample>,
     {.error_scale = ErrorScale::Channel, .signature = grid_sample_signature}},
    {"com.microsoft.Trilu",
     alias_op<kTrilu>,
     {.data = DataFlow::Moved, .signature = trilu_signature}},
};

}  // namespace
}  // namespace parity::microsoft
