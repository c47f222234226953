#include <functional>

#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

struct Step {
  Tensor rate;
  Tensor x;
  Tensor gradient;  // With the L2 penalty's share.
  Tensors states;
};

// After the rate and the count come all the tensors, all their gradients, and then each kind of
// state. `update` returns a tensor's new value and new states, and the outputs are grouped alike.
Values optimize(Call& call, int64_t state_count,
                const std::function<Tensors(const Step&)>& update) {
  const Tensors inputs = call.inputs(2);
  const int64_t count = exact_share(std::ssize(inputs), 2 + state_count, "inputs");
  const auto penalty = call.get<double>("norm_coefficient");
  Values outputs(count * (1 + state_count));
  for (int64_t i = 0; i < count; ++i) {
    const Tensor& x = inputs[i];
    Step step{convert(scalar_input(call, 0), x.type()), x, penalty * x + inputs[count + i]};
    for (int64_t kind = 0; kind < state_count; ++kind)
      step.states.push_back(inputs[(2 + kind) * count + i]);
    const Tensors updated = update(step);
    for (int64_t kind = 0; kind <= state_count; ++kind) outputs[kind * count + i] = updated[kind];
  }
  return outputs;
}

Values adagrad_op(Call& call) {
  const double decay = 1 + read_int(call.input(1)) * call.get<double>("decay_factor");
  const auto epsilon = call.get<double>("epsilon");
  return optimize(call, 1, [&](const Step& step) -> Tensors {
    const Tensor energy = step.states[0] + square(step.gradient);
    return {step.x - step.rate / decay * step.gradient / (sqrt(energy) + epsilon), energy};
  });
}

Values adam_op(Call& call) {
  const int64_t time = read_int(call.input(1));
  const auto alpha = call.get<double>("alpha");
  const auto beta = call.get<double>("beta");
  const auto epsilon = call.get<double>("epsilon");
  const double kept = 1 - call.get<double>("norm_coefficient_post");
  const double correction =
      time > 0 ? std::sqrt(1 - std::pow(beta, time)) / (1 - std::pow(alpha, time)) : 1;
  return optimize(call, 2, [&](const Step& step) -> Tensors {
    const Tensor velocity = alpha * step.states[0] + (1 - alpha) * step.gradient;
    const Tensor energy = beta * step.states[1] + (1 - beta) * square(step.gradient);
    return {kept * (step.x - step.rate * correction * velocity / (sqrt(energy) + epsilon)),
            velocity, energy};
  });
}

Values momentum_op(Call& call) {
  const bool is_first = read_int(call.input(1)) <= 0;
  const auto alpha = call.get<double>("alpha");
  const auto beta = call.get<double>("beta");
  const bool looks_ahead = call.choice<bool>("mode", {{"standard", false}, {"nesterov", true}});
  return optimize(call, 1, [&](const Step& step) -> Tensors {
    const Tensor velocity = alpha * step.states[0] + (is_first ? 1 : beta) * step.gradient;
    return {step.x - step.rate * (looks_ahead ? step.gradient + alpha * velocity : velocity),
            velocity};
  });
}

const OpFamily kOptimizers{
    {"ai.onnx.preview.training.Adagrad", adagrad_op},
    {"ai.onnx.preview.training.Adam", adam_op},
    {"ai.onnx.preview.training.Momentum", momentum_op},
};

}  // namespace
}  // namespace parity
