#include "model/settle.h"

#include <algorithm>

#include "graph/proto_names.h"
#include "graph/validate.h"
#include "model/subgraphs.h"

namespace parity {
namespace {

class Recorder final : public Observer {
 public:
  Recorder(Part& part, Observer* inspector) : part_(part), inspector_(inspector) {
    part.values.clear();
    part.inner_values.clear();
  }

  void on_source(const std::string& name, Value& value) override {
    if (!has_begun_) part_.values.insert_or_assign(name, snapshot(value));
  }

  void before_node(const Site& site, const Values& inputs) override {
    has_begun_ = true;
    if (inspector_ != nullptr) inspector_->before_node(site, inputs);
    for (size_t i = 0; site.node.is_in_model && site.outer != nullptr && i < inputs.size(); ++i)
      keep(part_.inner_values, site.node.inputs[i], inputs[i]);
  }

  void after_node(const Site& site, const Values& inputs, Values& outputs) override {
    if (inspector_ != nullptr) inspector_->after_node(site, inputs, outputs);
    for (size_t i = 0; site.node.is_in_model && i < outputs.size(); ++i) {
      keep(site.outer == nullptr ? part_.values : part_.inner_values, site.node.outputs[i],
           outputs[i]);
    }
  }

 private:
  static void keep(std::map<std::string, HostValue>& values, const std::string& name,
                   const Value& value) {
    if (!name.empty() && !values.contains(name)) values.emplace(name, snapshot(value));
  }

  Part& part_;
  Observer* inspector_;
  bool has_begun_ = false;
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

void remove_unneeded(Part& part) {
  std::set<std::string> needed;
  for (const std::string& name : part.output_names()) needed.insert(name);
  const std::vector<const onnx::NodeProto*> live = ancestors(part.graph(), {}, needed);
  erase_items(*part.graph().mutable_node(),
              [&](const onnx::NodeProto& node) { return std::ranges::count(live, &node) == 0; });
  for (const std::string& name : part.source_names()) {
    if (!needed.contains(name)) part.remove_source(name);
  }
  std::set<std::string> calls{":"};
  for (const onnx::NodeProto& node : part.graph().node()) gather_calls(part.proto(), node, calls);
  erase_items(*part.proto().mutable_functions(), [&](const onnx::FunctionProto& function) {
    return !calls.contains(str(function.domain(), ":", function.name()));
  });
  erase_items(*part.proto().mutable_opset_import(), [&](const onnx::OperatorSetIdProto& entry) {
    return !calls.contains(domain_of(entry.domain()) + ":");
  });
}

}  // namespace

void run_and_record(Part& part, const WalkSetup& setup, Observer* inspector) {
  remove_unneeded(part);
  clear_value_info(part.proto());
  forget_subgraph_shapes(part.proto());
  for (onnx::ValueInfoProto& port : *part.graph().mutable_output()) port.clear_type();
  validate_model(part.proto());
  Recorder recorder(part, inspector);
  Walker(part, setup).walk(part.feeds, recorder);
  for (onnx::ValueInfoProto& port : *part.graph().mutable_output()) {
    require<Unfit>(part.maker_of(port.name()) >= 0, "output ", port.name(), " is a source");
    declare(part.values.at(port.name()), false, *port.mutable_type());
  }
}

bool try_edit(Part& part, const std::function<void(Part&)>& edit, const Settle& settle) {
  Part edited = part;
  edited.model.proto = std::make_shared<onnx::ModelProto>(*part.model.proto);
  edited.model.file.clear();
  try {
    edit(edited);
    settle(edited);
  } catch (const Error&) {
    return false;  // Mostly Unfit, but an edit may also ask a tensor for what it lacks.
  }
  part = std::move(edited);
  return true;
}

}  // namespace parity
