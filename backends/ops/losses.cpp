#include "ops/activations.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

enum class LossReduction : uint8_t { None, Sum, Mean };

// Inputs 1 and 2 are the target classes and the weight of each class.
Tensor negative_log_likelihood(Call& call, const Tensor& log_probabilities) {
  const auto reduction = call.choice<LossReduction>(
      "reduction",
      {{"none", LossReduction::None}, {"sum", LossReduction::Sum}, {"mean", LossReduction::Mean}});
  const Shape& shape = log_probabilities.shape();
  const Tensor targets =
      cast(input_of_shape(call, 1, join({{shape[0]}, sub_shape(shape, 2)})), DType::Int64);
  const Tensor counts = call.has("ignore_index")
                            ? not_equal(targets, call.get<int64_t>("ignore_index"))
                            : scalar(call.workspace(), DType::Bool, 1);
  const Tensor classes = where(counts, targets, 0);
  check_range(classes, 0, shape[1] - 1, "target class");

  const Tensor class_weights =
      call.has_input(2) ? input_of_shape(call, 2, {shape[1]})
                        : full(call.workspace(), {shape[1]}, log_probabilities.type(), 1);
  const Tensor weights = where(counts, take(class_weights, classes, 0), 0);
  // An ignored target reads class 0, whose log probability may be -inf.
  const Tensor chosen = squeeze(gather(log_probabilities, unsqueeze(classes, {1}), 1), {1});
  Tensor losses = where(counts, -chosen, 0) * weights;
  if (reduction == LossReduction::None) return losses;
  const auto total = [](const Tensor& x) { return reshape(sum(x, all_axes(x)), {}); };
  return reduction == LossReduction::Sum ? total(losses) : total(losses) / total(weights);
}

Tensor negative_log_likelihood_loss_op(Call& call) {
  return negative_log_likelihood(call, input_of_min_rank(call, 0, 2));
}

Values softmax_cross_entropy_loss_op(Call& call) {
  const Tensor log_probabilities = log_softmax(input_of_min_rank(call, 0, 2), {1});
  return {negative_log_likelihood(call, log_probabilities), log_probabilities};
}

const OpFamily kLosses{
    {"NegativeLogLikelihoodLoss", negative_log_likelihood_loss_op},
    {"SoftmaxCrossEntropyLoss", softmax_cross_entropy_loss_op},
};

}  // namespace
}  // namespace parity
