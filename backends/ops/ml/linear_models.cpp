#include "ops/ml/scores.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity::ml {
namespace {

Tensor linear_scores(Call& call, const Tensor& x, int64_t count) {
  Tensor scores = matmul(x, swap_axes(row_for_each(call, "coefficients", count, x), 0, 1));
  if (call.get("intercepts", std::vector<double>()).empty()) return scores;
  return scores + floats_of_shape(call, "intercepts", {count});
}

Tensor linear_regressor_op(Call& call) {
  return transformed(linear_scores(call, samples_of(call), positive_attribute(call, "targets")),
                     post_transform_of(call));
}

Values linear_classifier_op(Call& call) {
  call.ignore("multi_class");  // It tells how the model was trained.
  const Tensor x = samples_of(call);
  const HostTensor labels = class_labels(call, "classlabels_ints");
  const bool scores_second_alone =
      labels.size() == 2 && std::ssize(call.get<std::vector<double>>("coefficients")) == x.dim(1);
  const Tensor scores = scores_second_alone ? with_opposite(linear_scores(call, x, 1), false)
                                            : linear_scores(call, x, labels.size());
  return {top_labels(scores, labels), transformed(scores, post_transform_of(call))};
}

const OpFamily kLinearModels{
    {"ai.onnx.ml.LinearRegressor", linear_regressor_op},
    {"ai.onnx.ml.LinearClassifier", linear_classifier_op},
};

}  // namespace
}  // namespace parity::ml
