#include "ops/ml/scores.h"

#include <numbers>

#include "ops/activations.h"
#include "ops/list_attribute.h"
#include "ops/numeric.h"

namespace parity::ml {
namespace {

// The inverse of the normal distribution function: sqrt(2) erfinv(2p - 1). Winitzki's
// approximation of erfinv is good to three digits, and Newton's method does the rest.
Tensor probit(const Tensor& p) {
  constexpr double kWinitzki = 0.147;
  const Tensor target = 2 * p - 1;
  const Tensor tail = log(4 * p * (1 - p));
  const Tensor middle = 2 / (std::numbers::pi * kWinitzki) + tail / 2;
  const Tensor guess =
      sign(target) * sqrt(maximum(sqrt(square(middle) - tail / kWinitzki) - middle, 0));
  Tensor root = guess;
  for (int step = 0; step < 4; ++step)
    root = root - (erf(root) - target) * exp(square(root)) / (2 * std::numbers::inv_sqrtpi);
  return std::numbers::sqrt2 * where(abs(target) < 1, root, guess);
}

// A softmax in which zeros take no part.
Tensor softmax_zero(const Tensor& scores) {
  const Tensor is_zero = equal(scores, 0);
  return where(is_zero, 0,
               softmax(where(is_zero, std::numeric_limits<float>::lowest(), scores), {1}));
}

}  // namespace

Tensor samples_of(const Call& call, DType type) {
  const Tensor& x = call.input(0);
  require(x.rank() == 1 || x.rank() == 2, "shape ", x.shape(), " is neither [C] nor [N, C]");
  return convert(x.rank() == 1 ? unsqueeze(x, {0}) : x, type);
}

Tensor floats_of_shape(Call& call, const char* name, const Shape& shape) {
  const auto& values = call.get<std::vector<double>>(name);
  require<Invalid>(std::ssize(values) == element_count(shape), name, " has ", values.size(),
                   " entries, not ", element_count(shape));
  return {call.workspace(), HostTensor::of(DType::Float32, shape, values)};
}

Tensor row_for_each(Call& call, const char* name, int64_t rows, const Tensor& samples) {
  const int64_t count = std::ssize(call.get<std::vector<double>>(name));
  require<Invalid>(rows > 0 && count % rows == 0, name, " has ", count,
                   " entries, which do not make ", rows, " rows");
  require(count / rows == samples.dim(1), "the input has ", samples.dim(1), " features, and ", name,
          " is for ", count / rows);
  return floats_of_shape(call, name, {rows, samples.dim(1)});
}

Transform post_transform_of(Call& call) {
  return call.choice<Transform>("post_transform", {{"NONE", Transform::None},
                                                   {"SOFTMAX", Transform::Softmax},
                                                   {"LOGISTIC", Transform::Logistic},
                                                   {"SOFTMAX_ZERO", Transform::SoftmaxZero},
                                                   {"PROBIT", Transform::Probit}});
}

Tensor transformed(const Tensor& scores, Transform transform) {
  switch (transform) {
    case Transform::None:
      break;
    case Transform::Softmax:
      return softmax(scores, {1});
    case Transform::Logistic:
      return sigmoid(scores);
    case Transform::SoftmaxZero:
      return softmax_zero(scores);
    case Transform::Probit:
      return probit(scores);
  }
  return scores;
}

HostTensor class_labels(Call& call, const char* ints_name) {
  return either_list(call, ints_name, "classlabels_strings");
}

Tensor top_labels(const Tensor& scores, const HostTensor& labels) {
  return take(Tensor(scores.workspace(), labels), flatten(arg_reduce(ReduceOp::Max, scores, 1)), 0);
}

Tensor with_opposite(const Tensor& score, bool is_probability) {
  return concat({is_probability ? 1 - score : -score, score}, 1);
}

}  // namespace parity::ml
