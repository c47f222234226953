#include "model/cut.h"

#include <google/protobuf/util/field_mask_util.h>

#include <algorithm>
#include <ranges>

#include "graph/proto_names.h"
#include "graph/tensor_proto.h"

namespace parity {
namespace {

// From this IR version on, an initializer need not be an input too.
constexpr int64_t kLeastIrVersion = 4;
// Further weights are fed, so that a model stays within protobuf's limit of 2 GB.
constexpr int64_t kMostStoredBytes = int64_t{1} << 30;

void add_port(const onnx::GraphProto& whole, const std::string& name, const HostValue& value,
              bool has_sizes, onnx::ValueInfoProto& port) {
  port.set_name(name);
  // A value cannot say that it is an optional, and the model's own ports can.
  for (const auto* ports : {&whole.input(), &whole.output()}) {
    const auto own = std::ranges::find(*ports, name, &onnx::ValueInfoProto::name);
    if (own == ports->end() || own->type().has_tensor_type() || !own->has_type()) continue;
    *port.mutable_type() = own->type();
    return;
  }
  declare(value, has_sizes, *port.mutable_type());
}

void copy_header(const onnx::ModelProto& whole, onnx::ModelProto& part) {
  part.set_ir_version(std::max(whole.ir_version(), kLeastIrVersion));
  Opsets opsets;
  for (const auto& function : whole.functions())
    opsets = opsets_of(function.opset_import(), opsets);
  for (const auto& [domain, version] : opsets_of(whole)) opsets[domain] = version;
  for (const auto& [domain, version] : opsets) {
    auto& entry = *part.add_opset_import();
    entry.set_domain(domain);
    entry.set_version(version);
  }
  const bool may_call = std::ranges::any_of(part.graph().node(), [&](const auto& node) {
    return find_function(whole, node) != nullptr || !subgraphs_of(node).empty();
  });
  if (may_call) *part.mutable_functions() = whole.functions();
}

// A copy whose initializers are the lender's own.
std::shared_ptr<onnx::ModelProto> borrowing_weights(
    const std::shared_ptr<const onnx::ModelProto>& lender) {
  using Masks = google::protobuf::util::FieldMaskUtil;
  static const auto all_but_weights = [] {
    google::protobuf::FieldMask weights;
    google::protobuf::FieldMask rest;
    weights.add_paths("graph.initializer");
    Masks::Subtract<onnx::ModelProto>(Masks::GetFieldMaskForAllFields<onnx::ModelProto>(), weights,
                                      &rest);
    return rest;
  }();
  const auto give_back = [lender](onnx::ModelProto* copy) {
    auto& weights = *copy->mutable_graph()->mutable_initializer();
    weights.UnsafeArenaExtractSubrange(0, weights.size(), nullptr);
    delete copy;
  };
  std::shared_ptr<onnx::ModelProto> copy(new onnx::ModelProto, give_back);
  Masks::MergeMessageTo(*lender, all_but_weights, {}, copy.get());
  copy->mutable_unknown_fields()->MergeFrom(lender->unknown_fields());
  copy->mutable_graph()->mutable_unknown_fields()->MergeFrom(lender->graph().unknown_fields());
  for (const onnx::TensorProto& weight : lender->graph().initializer())
    copy->mutable_graph()->mutable_initializer()->UnsafeArenaAddAllocated(
        const_cast<onnx::TensorProto*>(&weight));
  return copy;
}

}  // namespace

Part cut_out(const Model& whole, const std::vector<const onnx::NodeProto*>& nodes,
             const std::vector<CutInput>& operands, const Feeds& outputs) {
  Part part;
  part.model.folder = whole.folder;
  onnx::GraphProto& graph = part.graph();
  graph.set_name("cut");
  for (const onnx::NodeProto* node : nodes) *graph.add_node() = *node;
  copy_header(*whole.proto, part.proto());
  int64_t room = kMostStoredBytes;
  for (const auto& [name, value, is_constant] : operands) {
    if (is_constant && value.is_tensor() && std::ssize(value.tensor().bytes()) <= room) {
      room -= std::ssize(value.tensor().bytes());
      graph.add_initializer()->set_name(name);
      encode_tensor(value.tensor(), *graph.mutable_initializer()->rbegin());
      continue;
    }
    add_port(whole.proto->graph(), name, value, true, *graph.add_input());
    part.feeds.push_back({name, in_own_types(value)});
  }
  for (const auto& [name, value] : outputs) {
    add_port(whole.proto->graph(), name, value, false, *graph.add_output());
    part.values[name] = value;
  }
  return part;
}

Part leading_to(const Part& whole, const Feeds& outputs) {
  std::set<std::string> needed;
  for (const Feed& output : outputs) needed.insert(output.name);
  const auto nodes = ancestors(whole.graph(), {}, needed);
  std::vector<CutInput> operands;
  for (const auto& [name, value] : whole.feeds) {
    if (needed.erase(name) > 0) operands.push_back({name, value});
  }
  for (const auto& [name, tensor] :
       decode_initializers(whole.graph(), whole.model.folder, whole.model.proto)) {
    if (needed.contains(name)) operands.push_back({name, tensor, true});
  }
  return cut_out(whole.model, nodes, operands, outputs);
}

Model exposing(const Model& model, const std::vector<onnx::ValueInfoProto>& ports) {
  Model traced = model;
  const std::shared_ptr<onnx::ModelProto> proto = borrowing_weights(model.proto);
  proto->mutable_graph()->mutable_output()->Add(ports.begin(), ports.end());
  traced.proto = proto;
  traced.file.clear();
  return traced;
}

Model returning(const Model& model, const std::vector<size_t>& positions) {
  const auto& ports = model.proto->graph().output();
  if (std::ranges::equal(positions, std::views::iota(size_t{0}, static_cast<size_t>(ports.size()))))
    return model;
  Part part{model};
  part.graph().clear_output();
  for (const size_t position : positions) *part.graph().add_output() = ports[position];
  return part.model;
}

}  // namespace parity
