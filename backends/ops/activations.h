#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/math.h"

// The activations that other ops build on.
namespace parity {

Tensor relu(const Tensor& x);
Tensor leaky_relu(const Tensor& x, const Operand& slope);
Tensor thresholded_relu(const Tensor& x, double alpha);
Tensor elu(const Tensor& x, double alpha);
Tensor hard_sigmoid(const Tensor& x, double alpha, double beta);
Tensor softsign(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor swish(const Tensor& x, double alpha);
Tensor hard_swish(const Tensor& x);
Tensor gelu(const Tensor& x);
Tensor tanh_gelu(const Tensor& x);

Tensor softmax(const Tensor& x, const Axes& axes);
Tensor log_softmax(const Tensor& x, const Axes& axes);

using Activation = std::function<Tensor(const Tensor&)>;

// The alphas or the betas of some activations. Only one that has that parameter uses one up.
class ActivationParameters {
 public:
  explicit ActivationParameters(std::vector<double> values) : values_(std::move(values)) {}
  double next(double fallback) { return used_ < values_.size() ? values_[used_++] : fallback; }

 private:
  std::vector<double> values_;
  size_t used_ = 0;
};

// One of those that a recurrent op can name, in any letter case.
Activation activation_named(std::string name, ActivationParameters& alphas,
                            ActivationParameters& betas);

}  // namespace parity
