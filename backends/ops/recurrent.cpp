#include "ops/recurrent.h"

#include <algorithm>
#include <functional>

#include "ops/activations.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

using Names = std::vector<std::string>;

// One list per direction.
std::vector<std::vector<Activation>> read_activations(Call& call, int64_t directions,
                                                      const Names& defaults) {
  Names names = defaults;
  names.insert(names.end(), defaults.begin(), defaults.end());
  names = call.get("activations", names);
  const size_t needed = directions * defaults.size();
  require(names.size() >= needed, "expected ", needed, " activations, got ", names.size());
  ActivationParameters alphas(call.get("activation_alpha", std::vector<double>{}));
  ActivationParameters betas(call.get("activation_beta", std::vector<double>{}));
  std::vector<std::vector<Activation>> lists(directions);
  for (size_t i = 0; i < needed; ++i)
    lists[i / defaults.size()].push_back(activation_named(names[i], alphas, betas));
  return lists;
}

// What one direction needs at each step. Gates lie side by side on the last axis.
struct Layer {
  Tensor weights;  // Of the hidden state: [hidden, gates * hidden].
  Tensor bias;
  std::optional<Tensor> peepholes;
  std::vector<Activation> activations;
  std::optional<double> clip;

  Tensor activate(size_t which, const Tensor& x) const {
    return activations[which](clip ? clamp(x, -*clip, *clip) : x);
  }
  Tensor gate(const Tensor& gates, int64_t index) const {
    return slice(gates, -1, {index * weights.dim(0), weights.dim(0)});
  }
  Tensor recur(const Tensor& hidden) const { return matmul(hidden, weights) + bias; }
};

struct Cell {
  int64_t gates;
  int64_t states;  // The first is the hidden state.
  Names activations;
  // From the input's share of the gates and the states, to the next states.
  std::function<Tensors(const Layer&, const Tensor&, const Tensors&)> step;
};

struct Run {
  Tensor outputs;  // [time, batch, hidden]
  Tensors states;
};

// Past its length, a sequence keeps its states and outputs zeros.
Run run_direction(const Cell& cell, const Layer& layer, const Tensor& inputs, Tensors states,
                  const std::optional<Tensor>& lengths, bool is_reverse) {
  const int64_t steps = inputs.dim(0);
  if (steps == 0)
    return {zeros(inputs.workspace(), join({{0}, states[0].shape()}), inputs.type()), states};
  Tensors outputs;
  for (int64_t step = 0; step < steps; ++step) {
    const int64_t time = is_reverse ? steps - 1 - step : step;
    const Tensors next = cell.step(layer, pick(inputs, 0, time), states);
    if (!lengths) {
      states = next;
      outputs.push_back(next[0]);
      continue;
    }
    const Tensor is_running = unsqueeze(time < *lengths, {1});
    for (size_t i = 0; i < states.size(); ++i) states[i] = where(is_running, next[i], states[i]);
    outputs.push_back(where(is_running, next[0], 0));
  }
  if (is_reverse) std::ranges::reverse(outputs);
  return {stack(outputs, 0), states};
}

Values recurrent_op(Call& call, const Cell& cell) {
  // Opset 1 of GRU misspells its default.
  const auto reversals =
      call.choice<std::vector<bool>>("direction", {{"forward", {false}},
                                                   {"foward", {false}},
                                                   {"reverse", {true}},
                                                   {"bidirectional", {false, true}}});
  const int64_t directions = std::ssize(reversals);
  const bool is_batch_major = call.flag("layout");
  const auto swap_layout = [&](const Tensor& x) { return is_batch_major ? swap_axes(x, 0, 1) : x; };
  call.ignore("output_sequence");  // It only says whether the node may omit Y.

  const Tensor x = swap_layout(input_of_rank(call, 0, 3));
  const int64_t hidden = call.get("hidden_size", call.input(2).dim(-1));
  const int64_t width = element_count({cell.gates, hidden});
  const Tensor input_weights =
      swap_axes(input_of_shape(call, 1, {directions, width, x.dim(2)}), 1, 2);
  const Tensor hidden_weights =
      swap_axes(input_of_shape(call, 2, {directions, width, hidden}), 1, 2);
  const Tensors biases = split(input_or_zeros(call, 3, {directions, 2 * width}), 1, {width, width});
  if (call.has_input(4))
    check_range(input_of_shape(call, 4, {x.dim(1)}), 0, x.dim(0), "sequence length");
  const Shape state_shape =
      is_batch_major ? Shape{x.dim(1), directions, hidden} : Shape{directions, x.dim(1), hidden};
  const auto activations = read_activations(call, directions, cell.activations);

  std::vector<Tensors> results(1 + cell.states);
  for (int64_t d = 0; d < directions; ++d) {
    Layer layer{pick(hidden_weights, 0, d), pick(biases[1], 0, d), std::nullopt, activations[d]};
    if (call.has_input(7))
      layer.peepholes = pick(input_of_shape(call, 7, {directions, 3 * hidden}), 0, d);
    if (call.has("clip")) layer.clip = call.get<double>("clip");
    Tensors initial;
    for (int64_t i = 0; i < cell.states; ++i)
      initial.push_back(pick(swap_layout(input_or_zeros(call, 5 + i, state_shape)), 0, d));
    const Tensor inputs =
        matmul(merge_axes(x, 0, 2), pick(input_weights, 0, d)) + pick(biases[0], 0, d);
    const Run run = run_direction(cell, layer, split_axis(inputs, 0, {x.dim(0), x.dim(1)}), initial,
                                  call.optional_input(4), reversals[d]);
    results[0].push_back(run.outputs);
    for (int64_t i = 0; i < cell.states; ++i) results[1 + i].push_back(run.states[i]);
  }
  const Tensor y = stack(results[0], 1);
  Values outputs{is_batch_major ? move_axis(y, 2, 0) : y};
  for (int64_t i = 0; i < cell.states; ++i)
    outputs.emplace_back(swap_layout(stack(results[1 + i], 0)));
  return outputs;
}

Values rnn_op(Call& call) {
  const auto step = [](const Layer& layer, const Tensor& x, const Tensors& states) -> Tensors {
    return {layer.activate(0, x + layer.recur(states[0]))};
  };
  return recurrent_op(call, {1, 1, {"Tanh"}, step});
}

// The gates are update, reset and candidate.
Values gru_op(Call& call) {
  const bool resets_last = call.flag("linear_before_reset");
  const auto step = [&](const Layer& layer, const Tensor& x, const Tensors& states) -> Tensors {
    const Tensor& h = states[0];
    const Tensor recurred = layer.recur(h);
    const Tensor update = layer.activate(0, layer.gate(x, 0) + layer.gate(recurred, 0));
    const Tensor reset = layer.activate(0, layer.gate(x, 1) + layer.gate(recurred, 1));
    const Tensor memory =
        resets_last ? reset * layer.gate(recurred, 2)
                    : matmul(reset * h, layer.gate(layer.weights, 2)) + layer.gate(layer.bias, 2);
    return {(1 - update) * layer.activate(1, layer.gate(x, 2) + memory) + update * h};
  };
  return recurrent_op(call, {3, 1, {"Sigmoid", "Tanh"}, step});
}

}  // namespace

// The gates are input, output, forget and candidate. The first three may peep at the cell state.
Values lstm(Call& call, Tensor (*as_factor)(const Tensor&)) {
  const bool couples_gates = call.flag("input_forget");
  const auto step = [&](const Layer& layer, const Tensor& x, const Tensors& states) -> Tensors {
    const Tensor gates = x + layer.recur(as_factor(states[0]));
    const auto peeping_gate = [&](int64_t index, const Tensor& cell) {
      const Tensor gate = layer.gate(gates, index);
      return layer.activate(
          0, layer.peepholes ? gate + layer.gate(*layer.peepholes, index) * cell : gate);
    };
    const Tensor input = peeping_gate(0, states[1]);
    const Tensor forget = couples_gates ? 1 - input : peeping_gate(2, states[1]);
    const Tensor cell = forget * states[1] + input * layer.activate(1, layer.gate(gates, 3));
    return {peeping_gate(1, cell) * layer.activations[2](cell), cell};
  };
  return recurrent_op(call, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, step});
}

namespace {

Values lstm_op(Call& call) {
  return lstm(call, [](const Tensor& hidden) { return hidden; });
}

const OpFamily kRecurrent{
    {"RNN", rnn_op, {.length_inputs = {4}, .error_scale = ErrorScale::One}},
    {"GRU", gru_op, {.length_inputs = {4}, .error_scale = ErrorScale::One}},
    {"LSTM", lstm_op, {.length_inputs = {4}, .error_scale = ErrorScale::One}},
};

}  // namespace
}  // namespace parity
