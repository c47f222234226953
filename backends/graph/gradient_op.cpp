#include "core/math.h"
#include "core/tape.h"
#include "graph/control_flow.h"

namespace parity {

// Runs the differentiated part again on a tape of its own. That tape runs on the backend's, so
// the result can be differentiated in turn.
Values gradient_op(Call& call, const Surroundings& around) {
  Workspaces& outer = around.executor.workspaces();
  Tape* outer_tape = outer.backend().primitives().tape();
  require<Unsupported>(outer_tape != nullptr, "Gradient needs an autodiff backend");
  const Graph& body = *call.get<std::shared_ptr<const Graph>>("body");
  const int64_t variable_count = std::ssize(call.get<std::vector<std::string>>("xs"));
  // These two have gone into `body`.
  call.ignore("y");
  call.ignore("zs");

  const std::unique_ptr<Tape> tape = outer_tape->nest();
  Workspaces inner(*tape, outer.host(), outer.backend().precision());
  Values inputs;
  std::vector<Array> variables;
  const auto is_variable = [&](int64_t i) {
    return i < variable_count && call.wants_output(i) && call.input(i).size() > 0;
  };
  for (int64_t i = 0; i < call.input_count(); ++i) {
    require(!is_variable(i) || is_float(call.input(i).type()), "xs must be floats");
    inputs.push_back(outer.settle(call.value(i)).map([&](const Tensor& x) {
      if (!is_float(x.type()) || x.size() == 0) return x.on(inner.backend());
      Array array = tape->wrap(x.array());
      if (is_variable(i)) variables.push_back(array = tape->watch(array));
      return Tensor(inner.backend(), x.type(), array, x.fit());
    }));
  }

  const Tensor y =
      Executor(inner, nullptr).run_graph(body, inputs, nullptr, &around.site)[0].tensor();
  std::vector<Cotangent> seeds;
  if (y.is_recorded()) seeds.push_back({y.array(), full_like(y, 1).array()});
  const std::vector<Array> gradients = tape->gradients(seeds, variables);
  outer.add(inner.work());

  Values outputs;
  auto next = gradients.begin();
  for (int64_t i = 0; i < variable_count; ++i) {
    const Tensor& x = call.input(i);
    outputs.emplace_back(is_variable(i) ? Tensor(call.workspace(), x.type(), tape->unwrap(*next++))
                                        : x);
  }
  return outputs;
}

}  // namespace parity
