#include "graph/control_flow.h"

#include <algorithm>
#include <limits>

#include "core/math.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

const Graph& graph_attribute(Call& call, std::string_view name) {
  return *call.get<std::shared_ptr<const Graph>>(name);
}

Values inputs_from(const Call& call, int64_t begin, int64_t end) {
  Values values;
  for (int64_t i = begin; i < end; ++i) values.push_back(call.value(i));
  return values;
}

// With no name, and with no type unless the value is a tensor.
Port port_of(const Value& value) {
  return value.is_tensor() ? Port{"", value.tensor().type(), value.tensor().shape()} : Port{};
}

// What a loop carries from step to step, and the rows that each step adds to its other outputs.
class Iteration {
 public:
  // The body's outputs from `first` on are the state, then one row of each stacked output.
  Iteration(const Surroundings& around, const Graph& body, int64_t first, Values state)
      : around_(around), body_(body), first_(first), state_(std::move(state)) {
    const int64_t stacked = std::ssize(body.outputs) - first - std::ssize(state_);
    require<Invalid>(stacked >= 0, "the body has too few outputs for ", state_.size(),
                     " carried values");
    rows_.resize(stacked);
  }

  const Values& state() const { return state_; }

  Values step(const Values& inputs) {
    Values outputs = around_.run(body_, inputs);
    auto next = outputs.begin() + first_;
    for (Value& value : state_) value = *next++;
    for (Tensors& rows : rows_)
      rows.push_back(around_.executor.workspaces().settle(*next++).tensor());
    return outputs;
  }

  // `first_inputs` describes what the first step is given. It is called only if there was none.
  Values results(const std::function<std::vector<Port>()>& first_inputs) const {
    Values values = state_;
    if (rows_.empty() || !rows_.front().empty()) {
      for (const Tensors& rows : rows_) values.emplace_back(stack(rows, 0));
      return values;
    }
    const std::vector<Port> outputs = body_.infer_outputs(with_outer_values(first_inputs()));
    for (size_t i = first_ + state_.size(); i < outputs.size(); ++i)
      values.emplace_back(no_rows_of(outputs[i]));
    return values;
  }

 private:
  std::vector<Port> with_outer_values(std::vector<Port> ports) const {
    ports.resize(std::min(ports.size(), body_.inputs.size()));
    for (size_t i = 0; i < ports.size(); ++i) ports[i].name = body_.inputs[i].name;
    for (const std::string& name : names_captured_by(*around_.site.node.proto)) {
      ports.push_back(port_of(around_.site.frame.find(name)));
      ports.back().name = name;
    }
    std::erase_if(ports, [](const Port& port) { return !port.type; });
    return ports;
  }

  Tensor no_rows_of(const Port& port) const {
    require<Unsupported>(port.type.has_value(),
                         "the body never ran, and nothing tells the type of \"", port.name, "\"");
    Shape shape{0};
    for (const int64_t dim : port.shape) shape.push_back(std::max<int64_t>(dim, 0));
    return zeros(around_.executor.workspaces().backend(), shape, *port.type);
  }

  const Surroundings& around_;
  const Graph& body_;
  int64_t first_;
  Values state_;
  std::vector<Tensors> rows_;
};

Values if_op(Call& call, const Surroundings& around) {
  const Graph& then_branch = graph_attribute(call, "then_branch");
  const Graph& else_branch = graph_attribute(call, "else_branch");
  return around.run(read_int(call.input(0)) != 0 ? then_branch : else_branch, {});
}

Values loop_op(Call& call, const Surroundings& around) {
  const int64_t trips =
      call.has_input(0) ? read_int(call.input(0)) : std::numeric_limits<int64_t>::max();
  // With no condition among the inputs, the body's is passed on and decides nothing.
  const bool is_conditional = call.has_input(1);
  Value condition = is_conditional ? call.value(1) : scalar(call.workspace(), DType::Bool, 1);
  const Graph& body = graph_attribute(call, "body");
  Iteration loop(around, body, 1, inputs_from(call, 2, call.input_count()));
  // Some exporters declare the counter as a list of one.
  const bool is_listed = !body.inputs.empty() && body.inputs.front().shape == Shape{1};
  for (int64_t trip = 0; trip < trips; ++trip) {
    if (is_conditional && read_int(condition.tensor()) == 0) break;
    Values inputs{int_table(call.workspace(), is_listed ? Shape{1} : Shape{}, {trip}), condition};
    inputs.insert(inputs.end(), loop.state().begin(), loop.state().end());
    condition = loop.step(inputs).front();
  }
  return loop.results([&] {
    std::vector<Port> ports{{"", DType::Int64, is_listed ? Shape{1} : Shape{}}, port_of(condition)};
    std::ranges::transform(loop.state(), std::back_inserter(ports), port_of);
    return ports;
  });
}

// Zeros unless the node gives one entry for each of `count` values.
Ints per_value(Call& call, std::string_view name, int64_t count) {
  Ints entries = call.get(name, Ints(count));
  require(std::ssize(entries) == count, name, " ", entries, " needs ", count, " entries");
  return entries;
}

// Steps along axis 0 of each sequence.
Values scan_rows(const Surroundings& around, const Graph& body, const Values& state,
                 const Tensors& sequences, const Ints& directions) {
  const int64_t length = sequences.front().dim(0);
  for (const Tensor& sequence : sequences) {
    require(sequence.dim(0) == length, "scan inputs have lengths ", length, " and ",
            sequence.dim(0));
  }
  Iteration scan(around, body, 0, state);
  for (int64_t step = 0; step < length; ++step) {
    Values inputs = scan.state();
    for (size_t i = 0; i < sequences.size(); ++i) {
      inputs.emplace_back(pick(sequences[i], 0, directions[i] == 0 ? step : length - 1 - step));
    }
    scan.step(inputs);
  }
  return scan.results([&] {
    std::vector<Port> ports;
    std::ranges::transform(state, std::back_inserter(ports), port_of);
    for (const Tensor& x : sequences) ports.push_back({"", x.type(), sub_shape(x.shape(), 1)});
    return ports;
  });
}

int64_t scanned_count(Call& call, int64_t available) {
  const auto count = call.get<int64_t>("num_scan_inputs");
  require(count >= 1 && count <= available, "num_scan_inputs ", count, " is not in [1, ", available,
          "]");
  return count;
}

// Opset 8: every value has a batch axis, and each entry has a length of its own.
Values batched_scan(Call& call, const Surroundings& around) {
  const Graph& body = graph_attribute(call, "body");
  const Tensors inputs = call.inputs(1);
  const int64_t scanned = scanned_count(call, std::ssize(inputs));
  const int64_t carried = std::ssize(inputs) - scanned;
  const Ints directions = per_value(call, "directions", scanned);
  const int64_t batch = inputs.back().dim(0);
  const int64_t longest = inputs.back().dim(1);
  const Ints lengths = call.has_input(0) ? read_ints(call.input(0)) : Ints(batch, longest);
  require(std::ssize(lengths) == batch, "sequence_lens ", lengths, " needs ", batch, " entries");

  std::vector<Tensors> entries(body.outputs.size());
  for (int64_t entry = 0; entry < batch; ++entry) {
    Values state;
    Tensors sequences;
    for (int64_t i = 0; i < std::ssize(inputs); ++i) {
      const Tensor part = pick(inputs[i], 0, entry);
      if (i < carried) state.emplace_back(part);
      if (i >= carried) sequences.push_back(slice(part, 0, {0, lengths[entry]}));
    }
    const Values results = scan_rows(around, body, state, sequences, directions);
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      Tensor result = around.executor.workspaces().settle(results[i]).tensor();
      if (i >= carried) {
        result = embed(result, with_dim(result.shape(), 0, longest), whole_region(result.shape()));
      }
      entries[i].push_back(result);
    }
  }
  Values outputs;
  for (const Tensors& rows : entries) outputs.emplace_back(stack(rows, 0));
  return outputs;
}

Values scan_op(Call& call, const Surroundings& around) {
  if (call.version() == 8) return batched_scan(call, around);
  const int64_t scanned = scanned_count(call, call.input_count());
  const int64_t carried = call.input_count() - scanned;
  const Ints input_axes = per_value(call, "scan_input_axes", scanned);
  Tensors sequences = call.inputs(carried);
  for (int64_t i = 0; i < scanned; ++i) sequences[i] = move_axis(sequences[i], input_axes[i], 0);

  Values outputs = scan_rows(around, graph_attribute(call, "body"), inputs_from(call, 0, carried),
                             sequences, per_value(call, "scan_input_directions", scanned));
  const int64_t stacked = std::ssize(outputs) - carried;
  const Ints axes = per_value(call, "scan_output_axes", stacked);
  const Ints directions = per_value(call, "scan_output_directions", stacked);
  for (int64_t i = 0; i < stacked; ++i) {
    const Tensor rows = outputs[carried + i].tensor();
    outputs[carried + i] = move_axis(directions[i] == 0 ? rows : flip(rows, 0), 0, axes[i]);
  }
  return outputs;
}

Values sequence_map_op(Call& call, const Surroundings& around) {
  const Graph& body = graph_attribute(call, "body");
  const size_t length = call.value(0).sequence().size();
  const Values arguments = inputs_from(call, 0, call.input_count());
  for (const Value& argument : arguments) {
    if (!argument.is_sequence()) continue;
    require(argument.sequence().size() == length, "sequences have lengths ", length, " and ",
            argument.sequence().size());
  }
  std::vector<Values> sequences(body.outputs.size());
  for (size_t position = 0; position < length; ++position) {
    Values inputs;
    for (const Value& argument : arguments) {
      inputs.push_back(argument.is_sequence() ? argument.sequence()[position] : argument);
    }
    const Values results = around.run(body, inputs);
    for (size_t i = 0; i < results.size(); ++i) sequences[i].push_back(results[i]);
  }
  Values outputs;
  for (Values& items : sequences) outputs.push_back(Value::of_sequence(std::move(items)));
  return outputs;
}

const OpFamily kControlFlow{
    {"If", if_op, {.data = DataFlow::Moved}},
    {"Loop", loop_op, {.data = DataFlow::Moved, .shaping_inputs = {0, 1}}},
    {"Scan", scan_op, {.data = DataFlow::Moved}},
    {"SequenceMap", sequence_map_op, {.data = DataFlow::Moved}},
    {kGradientOp, gradient_op},
};

}  // namespace

Values Surroundings::run(const Graph& body, const Values& inputs) const {
  require<Invalid>(inputs.size() <= body.inputs.size() &&
                       body.inputs.size() <= inputs.size() + body.initializers.size(),
                   "the body takes ", body.inputs.size(), " inputs, and gets ", inputs.size());
  return executor.run_graph(body, inputs, &site.frame, &site);
}

}  // namespace parity
