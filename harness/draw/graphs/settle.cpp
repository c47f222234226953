#include "draw/graphs/settle.h"

#include <onnx/checker.h>
#include <onnx/shape_inference/implementation.h>

#include "draw/graphs/definedness.h"
#include "graph/proto_names.h"
#include "judge/randomness.h"
#include "model/subgraphs.h"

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

class DefinednessCheck final : public Observer {
 public:
  void before_node(const Site& site, const Values& inputs) override {
    require<Unfit>(++steps_ <= kMostSteps, "it runs for too long");
    if (site.node.is_in_model) require_defined_inputs(site.node, snapshots(inputs));
  }

  void after_node(const Site& site, const Values& inputs, Values& outputs) override {
    if (site.node.is_in_model)
      require_defined_outputs(site.node, snapshots(inputs), snapshots(outputs));
  }

 private:
  int steps_ = 0;
};

// What the model says of a value must be true of it, or a runtime may rightly be misled.
void require_true_of(const onnx::ValueInfoProto& declared, const Part& draft,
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

void infer_outputs(Part& draft) {
  for (const std::string& name : draft.output_names())
    require<Unfit>(draft.values.at(name).is_tensor(), "an output is no tensor");
  onnx::ModelProto inferred = draft.proto();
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
  draft.proto() = std::move(inferred);
}

}  // namespace

void settle(Part& draft) {
  try {
    DefinednessCheck check;
    run_and_record(draft, {}, &check);
    require_no_shadowing(draft.proto());
    for (const Feed& feed : draft.feeds) require<Unfit>(feed.value.is_tensor(), "no tensor is fed");
    for (const OutputRule& rule : output_rules(draft.model, draft.feeds))
      require<Unfit>(rule.knowable == Knowable::Everything, "an output is random");
    infer_outputs(draft);
  } catch (const std::exception& error) {
    fail<Unfit>(error.what());
  }
}

}  // namespace parity
