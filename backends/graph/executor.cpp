#include "graph/executor.h"

#include "core/progress.h"
#include "core/tape.h"
#include "graph/control_flow.h"
#include "graph/type_constraints.h"
#include "graph/wide_work.h"

namespace parity {
namespace {

// The type that a feature matrix files the node under: that of its first input, passing over
// a condition.
std::string data_type(const Values& inputs, const Values& outputs) {
  std::optional<DType> found;
  for (const Value& value : inputs.empty() ? outputs : inputs) {
    value.for_each_tensor([&](const Tensor& tensor) {
      if (!found || (found == DType::Bool && !is_integer(tensor.type()))) found = tensor.type();
    });
  }
  return found ? std::string(name_of(*found)) : "";
}

Tensor cut_from_tape(const Tensor& x, const NodeRef& culprit) {
  Tape* tape = x.workspace().primitives().tape();
  if (tape == nullptr || !is_float(x.type()) || x.size() == 0) return x;
  return x.holding(tape->cut(x.array(), culprit));
}

}  // namespace

Value Frame::find(const std::string& name) const {
  if (name.empty()) return {};
  if (const auto found = values.find(name); found != values.end()) return found->second;
  require<Invalid>(outer != nullptr, "nothing makes \"", name, "\"");
  return outer->find(name);
}

Values Executor::run_nodes(const Graph& graph, Frame& frame, const Site* outer) {
  for (const Node& node : graph.nodes) {
    if (outer == nullptr) place_ = {&graph, &node};
    if (is_progress_due()) tell_progress(outer != nullptr);
    Values outputs;
    try {
      Values inputs;
      inputs.reserve(node.inputs.size());
      for (const std::string& name : node.inputs) inputs.push_back(frame.find(name));
      outputs = run_node({node, frame, outer}, inputs);
    } catch (Error& error) {
      if (!error.node && node.is_in_model) error.node = node.ref;
      throw;
    }
    for (size_t i = 0; i < outputs.size(); ++i)
      frame.values[node.outputs[i]] = std::move(outputs[i]);
    for (const std::string& name : node.last_uses) frame.values.erase(name);
  }
  Values results;
  for (const Port& output : graph.outputs) results.push_back(frame.find(output.name));
  return results;
}

void Executor::tell_progress(bool is_inside_node) const {
  const auto [graph, node] = place_;
  // Diagnosis runs each node as a model of its own, in the middle of a run that says more.
  if (graph->nodes.size() == 1 && !is_inside_node) return;
  report_progress(str("node ", node - graph->nodes.data() + 1, " of ", graph->nodes.size(), " (",
                      node->ref.op, ")"));
}

Values Executor::run_graph(const Graph& graph, const Values& inputs, const Frame* scope,
                           const Site* outer) {
  Frame frame{scope};
  for (const auto& [name, tensor] : graph.initializers) {
    observe_source(name, frame.values[name] = workspaces_->constant(tensor));
  }
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    // An input that is left out keeps its initializer, or else is nothing.
    Value& value = frame.values[graph.inputs[i].name];
    if (i < inputs.size()) value = inputs[i];
  }
  return run_nodes(graph, frame, outer);
}

Values Executor::run_node(const Site& site, Values& inputs) {
  const Node& node = site.node;
  if (observer_ != nullptr) observer_->before_node(site, inputs);
  const Workspaces::Work before = workspaces_->work();
  Values outputs = recall_or_compute(site, inputs);

  const Workspaces::Work work = workspaces_->work() - before;
  if (node.op != nullptr && work.recorded_reads > 0) {
    const NodeRef& culprit = site.model_node().ref;
    for (Value& output : outputs) {
      output = output.map([&](const Tensor& x) { return cut_from_tape(x, culprit); });
    }
  }
  record(site, inputs, outputs, work);
  if (observer_ != nullptr) observer_->after_node(site, inputs, outputs);
  return outputs;
}

Values Executor::recall_or_compute(const Site& site, Values& inputs) {
  const Node& node = site.node;
  const auto are_like_shapes = [&](const Values& values) {
    return std::ranges::all_of(values,
                               [&](const Value& x) { return workspaces_->is_like_shape(x); });
  };
  const bool may_be_known =
      known_ != nullptr && site.outer == nullptr && node.op != nullptr &&
      (node.traits().reads_shape_alone ? inputs[0].is_tensor() : are_like_shapes(inputs));
  if (const auto* known = may_be_known ? known_->find(node, inputs) : nullptr) {
    workspaces_->add(known->work);
    return known->outputs;
  }
  Values given = may_be_known ? inputs : Values();
  const Workspaces::Work before = workspaces_->work();
  Values outputs = compute(site, inputs);
  for (size_t i = outputs.size(); i < node.outputs.size(); ++i) {
    require<Invalid>(node.outputs[i].empty(), "the node has ", node.outputs.size(),
                     " outputs, and its op makes ", outputs.size());
  }
  outputs.resize(node.outputs.size());
  for (Value& output : outputs) output = output.map([](const Tensor& x) { return x.rounded(); });
  if (may_be_known && (node.traits().is_constant || are_like_shapes(outputs)))
    known_->keep(node, std::move(given), {outputs, workspaces_->work() - before});
  return outputs;
}

Values Executor::compute(const Site& site, Values& inputs) {
  const Node& node = site.node;
  try {
    require<Unsupported>(node.lack.empty(), node.lack);
    if (node.is_in_model) check_input_types(node, inputs);
    return node.body ? run_graph(node.body(inputs), inputs, nullptr, &site) : run_op(site, inputs);
  } catch (const Unsupported&) {
    if (!stand_in_ || !node.is_in_model) throw;
  }
  Values outputs;
  for (const HostValue& value : stand_in_(site)) outputs.push_back(workspaces_->feed(value));
  return outputs;
}

Values Executor::run_op(const Site& site, Values& inputs) {
  const Node& node = site.node;
  // Control flow passes its inputs on from wherever they are.
  Workspace& workspace =
      node.op != nullptr ? workspaces_->place(node, inputs) : workspaces_->backend();
  Call call(workspace, node.version, inputs, node.outputs, node.attributes);
  Values outputs = needs_wide_work(node, workspace) ? run_wide(node, call, inputs)
                   : node.op != nullptr ? (*node.op)(call)
                                        : find_control_flow(node.ref.op)(call, {*this, site});
  if (const Attribute* unread = call.unread_attribute()) {
    fail<Unsupported>("attribute ", unread->name, " is not supported");
  }
  if (node.traits().is_constant) return {workspaces_->constant(*outputs[0].tensor().host_copy())};
  return outputs;
}

void Executor::observe_source(const std::string& name, Value& value) {
  if (observer_ != nullptr) observer_->on_source(name, value);
}

void Executor::record(const Site& site, const Values& inputs, const Values& outputs,
                      const Workspaces::Work& work) {
  const Node& node = site.node;
  if (node.op != nullptr && work.host_steps > 0) host_ops_.insert(site.model_node().ref.op);
  const bool is_own_function = node.version == 0;
  if (!node.is_in_model || is_own_function || !site.reaches_output()) return;
  // A view does no work anywhere, and belongs to the workspace whose data it shows.
  bool is_on_backend = false;
  for (const Value& output : outputs) {
    output.for_each_tensor([&](const Tensor& x) {
      is_on_backend |= &x.workspace() == &workspaces_->backend() && x.host_copy() == nullptr;
    });
  }
  const bool is_view = work.backend == 0 && work.host == 0 && is_on_backend;
  ops_.insert({node.ref.op, node.version, data_type(inputs, outputs),
               is_view ? Placement::Device : work.placement()});
}

Trace Executor::trace(const Workspaces::Work& work) const {
  return {work.placement(), {ops_.begin(), ops_.end()}, {host_ops_.begin(), host_ops_.end()}};
}

}  // namespace parity
