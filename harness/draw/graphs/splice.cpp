#include "draw/graphs/splice.h"

#include "draw/graphs/respell.h"
#include "draw/graphs/settle.h"

namespace parity {
namespace {

void add_header(Part& whole, const Part& piece) {
  Part header;
  *header.proto().mutable_opset_import() = whole.proto().opset_import();
  for (const auto& entry : piece.proto().opset_import())
    header.import_domain(entry.domain(), static_cast<int>(entry.version()));
  for (const onnx::FunctionProto& function : piece.proto().functions()) {
    require<Unfit>(std::ranges::count(whole.proto().functions(), function.name(),
                                      &onnx::FunctionProto::name) == 0,
                   "two functions have one name");
  }
  *whole.proto().mutable_opset_import() = header.proto().opset_import();
  whole.proto().mutable_functions()->MergeFrom(piece.proto().functions());
  whole.proto().set_ir_version(std::max(whole.proto().ir_version(), piece.proto().ir_version()));
}

}  // namespace

void splice(Part& whole, Part piece, const Bindings& bindings) {
  respell(piece, whole.opset());
  for (const auto& [input, name] : bindings) piece.set_fed(input, whole.tensor(name));
  settle(piece);
  add_header(whole, piece);

  const std::string suffix = "_" + whole.fresh_name();
  for (const auto& [input, name] : bindings) piece.remove_source(input);
  rename_values(piece, [&](const std::string& name) {
    return bindings.contains(name) ? bindings.at(name) : name + suffix;
  });
  for (onnx::ValueInfoProto& port : *piece.graph().mutable_input()) {
    for (auto& dim : *port.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim()) {
      if (dim.has_dim_param()) dim.set_dim_param(dim.dim_param() + suffix);
    }
  }
  whole.graph().MergeFrom(piece.graph());
  whole.feeds.insert(whole.feeds.end(), piece.feeds.begin(), piece.feeds.end());
  whole.values.merge(piece.values);
}

std::string adapt(Part& whole, const std::string& name, const HostTensor& like) {
  const HostTensor x = whole.tensor(name);
  if (x.type() == like.type() && x.shape() == like.shape()) return name;
  require<Unfit>(x.size() > 0 && like.size() > 0, "an empty tensor cannot be adapted");
  Part glue = empty_model(whole.opset());
  const std::string input = glue.add_fed(x);
  std::string last = input;
  const auto append = [&](const char* op, const Names& inputs) -> onnx::NodeProto& {
    onnx::NodeProto& node = glue.insert_node(glue.size(), op, inputs);
    last = node.output(0);
    return node;
  };
  if (x.type() != like.type())
    set_attribute(append("Cast", {last}), "to", static_cast<int64_t>(like.type()));
  if (x.size() != like.size()) {
    Ints places = axis_range(0, like.size());
    for (int64_t& place : places) place %= x.size();
    append("Reshape", {last, glue.add_constant(int64_list({-1}))});
    append("Gather", {last, glue.add_constant(HostTensor::of(DType::Int64, like.shape(), places))});
  } else if (x.shape() != like.shape()) {
    append("Reshape", {last, glue.add_constant(int64_list(like.shape()))});
  }
  glue.expose(last);
  splice(whole, glue, {{input, name}});
  std::string adapted = whole.output_names().back();
  whole.hide(adapted);
  return adapted;
}

}  // namespace parity
