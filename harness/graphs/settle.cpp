#include "graphs/settle.h"

#include <onnx/checker.h>
#include <onnx/shape_inference/implementation.h>

#include "cases/randomness.h"
#include "graph/proto_names.h"
#include "graph/validate.h"
#include "graphs/definedness.h"
#include "graphs/subgraphs.h"
#include "run/registry.h"
#include "triage/cut.h"

namespace parity {
namespace {

// A mutated loop may never end.
constexpr int kMostSteps = 2000;

std::vector<HostValue> snapshots(const Values& values) {
  std::vector<HostValue> copies;
  copies.reserve(values.size());
  for (const Value& value : values) copies.push_back(snapshot(value));
  return copies;
}

class Recorder final : public Observer {
 public:
  explicit Recorder(Draft& draft) : draft_(draft) {
    draft.values.clear();
    draft.inner_values.clear();
  }

  void on_source(const std::string& name, Value& value) override {
    if (steps_ == 0) draft_.values.insert_or_assign(name, snapshot(value));
  }

  void before_node(const Site& site, const Values& inputs) override {
    require<Unfit>(++steps_ <= kMostSteps, "it runs for too long");
    if (!site.node.is_in_model) return;
    const std::vector<HostValue> values = snapshots(inputs);
    require_defined_inputs(site.node, values);
    for (size_t i = 0; site.outer != nullptr && i < values.size(); ++i)
      draft_.inner_values.try_emplace(site.node.inputs[i], values[i]);
  }

  void after_node(const Site& site, const Values& inputs, Values& outputs) override {
    if (!site.node.is_in_model) return;
    const std::vector<HostValue> values = snapshots(outputs);
    require_defined_outputs(site.node, snapshots(inputs), values);
    for (size_t i = 0; i < site.node.outputs.size(); ++i) {
      if (!site.node.outputs[i].empty()) {
        (site.outer == nullptr ? draft_.values : draft_.inner_values)
            .try_emplace(site.node.outputs[i], values.at(i));
      }
    }
  }

 private:
  Draft& draft_;
  int steps_ = 0;
};

void gather_calls(const onnx::ModelProto& model, const onnx::NodeProto& node,
                  std::set<std::string>& ops) {
  const auto gather_all = [&](const auto& nodes) {
    for (const onnx::NodeProto& inner : nodes) gather_calls(model, inner, ops);
  };
  ops.insert(domain_of(node.domain()) + ":");
  const bool is_new = ops.insert(str(node.domain(), ":", node.op_type())).second;
  for (const onnx::GraphProto* graph : subgraphs_of(node)) gather_all(graph->node());
  if (const auto* function = is_new ? find_function(model, node) : nullptr)
    gather_all(function->node());
}

void remove_unneeded(Draft& draft) {
  std::set<std::string> needed;
  for (const std::string& name : draft.output_names()) needed.insert(name);
  const std::vector<const onnx::NodeProto*> live = ancestors(draft.graph(), {}, needed);
  erase_items(*draft.graph().mutable_node(),
              [&](const onnx::NodeProto& node) { return std::ranges::count(live, &node) == 0; });
  for (const std::string& name : draft.source_names()) {
    if (!needed.contains(name)) draft.remove_source(name);
  }
  std::set<std::string> calls{":"};
  for (const onnx::NodeProto& node : draft.graph().node()) gather_calls(draft.model, node, calls);
  erase_items(*draft.model.mutable_functions(), [&](const onnx::FunctionProto& function) {
    return !calls.contains(str(function.domain(), ":", function.name()));
  });
  erase_items(*draft.model.mutable_opset_import(), [&](const onnx::OperatorSetIdProto& entry) {
    return !calls.contains(domain_of(entry.domain()) + ":");
  });
}

// What the model says of a value must be true of it, or a runtime may rightly be misled.
void require_true_of(const onnx::ValueInfoProto& declared, const Draft& draft,
                     std::map<std::string, int64_t>& symbols) {
  if (!declared.type().has_tensor_type()) return;
  const HostTensor& tensor = draft.tensor(declared.name());
  const auto& type = declared.type().tensor_type();
  bool is_true = type.elem_type() == static_cast<int>(tensor.type()) &&
                 (!type.has_shape() || type.shape().dim_size() == std::ssize(tensor.shape()));
  for (int axis = 0; is_true && axis < type.shape().dim_size(); ++axis) {
    const auto& dim = type.shape().dim(axis);
    const int64_t size = tensor.shape()[axis];
    if (dim.has_dim_value()) is_true = dim.dim_value() == size;
    if (dim.has_dim_param()) is_true = symbols.emplace(dim.dim_param(), size).first->second == size;
  }
  require<Unfit>(is_true, "the type or shape of ", declared.name(), " contradicts its value");
}

void declare_outputs(Draft& draft) {
  for (onnx::ValueInfoProto& port : *draft.graph().mutable_output()) {
    const HostTensor& tensor = draft.tensor(port.name());
    require<Unfit>(draft.maker_of(port.name()) >= 0, "output ", port.name(), " is a source");
    auto& type = *port.mutable_type()->mutable_tensor_type();
    type.set_elem_type(static_cast<int>(tensor.type()));
    auto& shape = *type.mutable_shape();
    for (size_t axis = 0; axis < tensor.shape().size(); ++axis) shape.add_dim();
  }
  onnx::ModelProto inferred = draft.model;
  onnx::checker::check_model(inferred);
  onnx::shape_inference::InferShapes(inferred, onnx::OpSchemaRegistry::Instance(),
                                     onnx::ShapeInferenceOptions(true, 1));
  std::map<std::string, int64_t> symbols;
  for (const auto& port : inferred.graph().input()) require_true_of(port, draft, symbols);
  const std::map<std::string, int64_t> own_symbols = symbols;
  for (const auto& value : inferred.graph().value_info()) require_true_of(value, draft, symbols);
  for (onnx::ValueInfoProto& port : *inferred.mutable_graph()->mutable_output()) {
    require_true_of(port, draft, symbols);
    for (auto& dim : *port.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim()) {
      if (dim.has_dim_param() && !own_symbols.contains(dim.dim_param())) dim.clear_dim_param();
    }
  }
  clear_value_info(inferred);
  draft.model = std::move(inferred);
}

void run_on_cpu(Draft& draft) {
  static const std::unique_ptr<InterpretedBackend> cpu = start_cpu();
  for (onnx::ValueInfoProto& port : *draft.graph().mutable_output()) port.clear_type();
  // The recorded values may share the bytes of this copy, which no later edit touches.
  const Model model{std::make_shared<onnx::ModelProto>(draft.model)};
  validate_model(*model.proto);
  for (const Feed& feed : draft.feeds) require<Unfit>(feed.value.is_tensor(), "no tensor is fed");
  Recorder recorder(draft);
  cpu->interpret(model)->run(draft.feeds, &recorder);
  for (const OutputRule& rule : output_rules(model, {{"", draft.feeds}}))
    require<Unfit>(rule.knowable == Knowable::Everything, "an output is random");
}

}  // namespace

void settle(Draft& draft) {
  try {
    remove_unneeded(draft);
    clear_value_info(draft.model);
    forget_subgraph_shapes(draft.model);
    require_no_shadowing(draft.model);
    run_on_cpu(draft);
    declare_outputs(draft);
  } catch (const std::exception& error) {
    fail<Unfit>(error.what());
  }
}

bool try_edit(Draft& draft, const std::function<void(Draft&)>& edit) {
  Draft edited = draft;
  try {
    edit(edited);
    settle(edited);
  } catch (const Error&) {
    return false;  // Mostly Unfit, but an edit may also ask a tensor for what it lacks.
  }
  draft = std::move(edited);
  return true;
}

}  // namespace parity
