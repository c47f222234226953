#pragma once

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

Tensor softmax(const Tensor& x, const Axes& axes);
Tensor log_softmax(const Tensor& x, const Axes& axes);

}  // namespace parity
