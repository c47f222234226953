#include "graph/interpreter.h"

#include "core/tape.h"
#include "graph/executor.h"

namespace parity {
namespace {

// An autodiff backend records every run as training would, so that parity tests the real wrapper.
class WatchFloatInputs final : public Observer {
 public:
  void on_source(const std::string& /*name*/, Value& value) override {
    value = value.map([](const Tensor& x) {
      Tape* tape = x.workspace().primitives().tape();
      const bool is_variable = tape != nullptr && is_float(x.type()) && x.size() > 0;
      return is_variable ? x.watched() : x;
    });
  }
};

}  // namespace

Interpreter::Interpreter(const Model& model, Primitives& backend, Primitives& host,
                         Precision precision, StandIn stand_in)
    : graph_(lower_model(model, stand_in ? OnMissingOp::Mark : OnMissingOp::Throw)),
      workspaces_(backend, host, precision),
      stand_in_(std::move(stand_in)),
      known_(*graph_) {
  for (const auto& [name, tensor] : graph_->initializers) {
    initializers_.push_back(workspaces_.constant(tensor));
  }
}

Values Interpreter::evaluate(const Feeds& feeds, Observer* observer, Trace* trace) {
  const Workspaces::Work before = workspaces_.work();
  Executor executor(workspaces_, observer, stand_in_, &known_);
  Frame frame;
  frame.values.reserve(2 * (feeds.size() + initializers_.size()));
  for (const auto& [name, value] : feeds) {
    executor.observe_source(name, frame.values[name] = workspaces_.feed(value));
  }
  for (size_t i = 0; i < initializers_.size(); ++i) {
    const auto [entry, is_new] =
        frame.values.try_emplace(graph_->initializers[i].first, initializers_[i]);
    if (is_new) executor.observe_source(entry->first, entry->second);
  }
  for (const Port& input : graph_->inputs) {
    require<Invalid>(frame.values.contains(input.name), "input \"", input.name, "\" has no value");
  }

  Values outputs = executor.run_nodes(*graph_, frame, nullptr);
  for (Value& output : outputs) {
    // An output is a tensor of its own, so the backend must get even a plain view's layout right.
    output = workspaces_.settle(output).map([](const Tensor& x) { return x.materialized(); });
  }
  if (trace != nullptr) *trace = executor.trace(workspaces_.work() - before);
  return outputs;
}

Outputs Interpreter::run(const Feeds& feeds, Observer* observer) {
  WatchFloatInputs watcher;
  Trace trace;
  Outputs outputs;
  for (const Value& value : evaluate(feeds, observer != nullptr ? observer : &watcher, &trace)) {
    outputs.values.push_back(value.map([](const Tensor& x) { return x.download(); }));
  }
  outputs.trace = std::move(trace);
  return outputs;
}

}  // namespace parity
