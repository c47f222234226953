#include "ops/activations.h"

#include <algorithm>
#include <numbers>

#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {

Tensor relu(const Tensor& x) { return maximum(x, 0); }

Tensor leaky_relu(const Tensor& x, const Operand& slope) { return where(x < 0, x * slope, x); }

Tensor thresholded_relu(const Tensor& x, double alpha) { return where(x > alpha, x, 0); }

// expm1 never sees a positive element: its overflow would turn the gradient into NaN.
Tensor elu(const Tensor& x, double alpha) {
  const Tensor is_negative = x < 0;
  return where(is_negative, alpha * expm1(where(is_negative, x, 0)), x);
}

Tensor hard_sigmoid(const Tensor& x, double alpha, double beta) {
  return clamp(alpha * x + beta, 0, 1);
}

Tensor softsign(const Tensor& x) { return x / (1 + abs(x)); }

// max(x, 0) + log(1 + exp(-|x|)). Both terms take the same side at 0, so their kinks cancel.
Tensor softplus(const Tensor& x) {
  const Tensor is_negative = x < 0;
  return where(is_negative, 0, x) + log1p(exp(where(is_negative, x, -x)));
}

Tensor swish(const Tensor& x, double alpha) { return x * sigmoid(alpha * x); }
Tensor hard_swish(const Tensor& x) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); }

Tensor gelu(const Tensor& x) { return 0.5 * x * (1 + erf(x / std::numbers::sqrt2)); }

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u.
Tensor tanh_gelu(const Tensor& x) {
  return x * sigmoid(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * square(x)));
}

// Subtracting the maximum keeps exp() finite for large inputs.
Tensor softmax(const Tensor& x, const Axes& axes) {
  const Tensor weights = exp(x - max(x, axes));
  return weights / sum(weights, axes);
}

Tensor log_softmax(const Tensor& x, const Axes& axes) {
  const Tensor shifted = x - max(x, axes);
  return shifted - log_sum_exp_below_zero(shifted, axes);
}

Activation activation_named(std::string name, ActivationParameters& alphas,
                            ActivationParameters& betas) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto with_alpha = [&](auto function, double alpha) -> Activation {
    return [function, a = alphas.next(alpha)](const Tensor& x) { return function(x, a); };
  };
  const auto with_both = [&](auto function, double alpha, double beta) -> Activation {
    return [function, a = alphas.next(alpha), b = betas.next(beta)](const Tensor& x) {
      return function(x, a, b);
    };
  };
  if (name == "relu") return relu;
  if (name == "tanh") return [](const Tensor& x) { return tanh(x); };
  if (name == "sigmoid") return sigmoid;
  if (name == "softsign") return softsign;
  if (name == "softplus") return softplus;
  if (name == "leakyrelu") return with_alpha(leaky_relu, 0.01F);
  if (name == "thresholdedrelu") return with_alpha(thresholded_relu, 1);
  if (name == "elu") return with_alpha(elu, 1);
  if (name == "hardsigmoid") return with_both(hard_sigmoid, 0.2F, 0.5);
  if (name == "affine")
    return with_both([](const Tensor& x, double a, double b) { return a * x + b; }, 1, 0);
  require(name == "scaledtanh", "\"", name, "\" is not an activation");
  return with_both([](const Tensor& x, double a, double b) { return a * tanh(b * x); }, 1, 1);
}

namespace {

template <Tensor (*kFunction)(const Tensor&)>
Tensor plain_op(Call& call) {
  return kFunction(call.input(0));
}

template <Tensor (*kFunction)(const Tensor&, double)>
Tensor alpha_op(Call& call) {
  return kFunction(call.input(0), call.get<double>("alpha"));
}

Tensor celu(const Tensor& x, double alpha) {
  require(alpha != 0, "alpha must not be 0");
  const Tensor is_negative = x < 0;
  return where(is_negative, alpha * expm1(where(is_negative, x, 0) / alpha), x);
}

Tensor mish(const Tensor& x) { return x * tanh(softplus(x)); }

Tensor leaky_relu_op(Call& call) { return leaky_relu(call.input(0), call.get<double>("alpha")); }

Tensor prelu_op(Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& slope = call.input(1);
  // Before opset 7, a vector holds one slope per channel.
  const bool is_per_channel = call.version() < 7 && slope.rank() == 1 && x.rank() > 1;
  return leaky_relu(x,
                    broadcast_to(is_per_channel ? align_at(slope, 1, x.rank()) : slope, x.shape()));
}

Tensor selu_op(Call& call) { return call.get<double>("gamma") * alpha_op<elu>(call); }

Tensor hard_sigmoid_op(Call& call) {
  return hard_sigmoid(call.input(0), call.get<double>("alpha"), call.get<double>("beta"));
}

bool is_exact_gelu(Call& call) {
  return call.choice<bool>("approximate", {{"none", true}, {"tanh", false}});
}

Tensor gelu_op(Call& call) {
  return is_exact_gelu(call) ? gelu(call.input(0)) : tanh_gelu(call.input(0));
}

bool has_float32_constants(Call& call) { return takes_float64(call) && !is_exact_gelu(call); }

Tensor shrink_op(Call& call) {
  const auto bias = call.get<double>("bias");
  const auto lambda = call.get<double>("lambd");
  return as_real(call.input(0), [&](const Tensor& x) {
    return where(x < -lambda, x + bias, where(x > lambda, x - bias, 0));
  });
}

// Before opset 13, the axes from `axis` on count as one.
template <Tensor (*kFunction)(const Tensor&, const Axes&)>
Tensor softmax_family_op(Call& call) {
  const Tensor& x = call.input(0);
  const int64_t axis = normalize_axis(call.get<int64_t>("axis"), x.rank());
  if (x.size() == 0) return x;
  const Tensor lines = call.version() < 13 ? merge_axes(x, axis, x.rank()) : x;
  return reshape(kFunction(lines, {axis}), x.shape());
}

Tensor hardmax(const Tensor& x, const Axes& axes) {
  const int64_t axis = axes.front();
  const Tensor positions = positions_along(x.workspace(), x.rank(), axis, x.dim(axis));
  return cast(equal(positions, arg_reduce(ReduceOp::Max, x, axis)), x.type());
}

const OpFamily kActivations{
    {"Relu", plain_op<relu>},
    {"LeakyRelu", leaky_relu_op},
    {"PRelu", prelu_op},
    {"ThresholdedRelu", alpha_op<thresholded_relu>, {.precedes_its_opset = true}},
    {"Elu", alpha_op<elu>},
    {"Selu", selu_op},
    {"Celu", alpha_op<celu>},
    {"Gelu", gelu_op, {.has_float32_step = has_float32_constants}},
    {"HardSigmoid", hard_sigmoid_op},
    {"HardSwish", plain_op<hard_swish>},
    {"Swish", alpha_op<swish>},
    {"Mish", plain_op<mish>},
    {"Softplus", plain_op<softplus>},
    {"Softsign", plain_op<softsign>},
    {"Shrink", shrink_op},
    {"Softmax", softmax_family_op<softmax>},
    {"LogSoftmax", softmax_family_op<log_softmax>},
    {"Hardmax", softmax_family_op<hardmax>},
};

}  // namespace
}  // namespace parity
