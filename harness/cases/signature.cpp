#include "cases/signature.h"

#include <algorithm>

#include "graph/declared_kind.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

// The declared shape, if the tensor does not have it. A dimension that is not fixed is -1.
std::optional<Shape> contradicted_shape(const HostTensor& tensor,
                                        const onnx::TypeProto::Tensor& type) {
  if (!type.has_shape()) return std::nullopt;
  Shape declared;
  for (const auto& dim : type.shape().dim()) {
    declared.push_back(dim.has_dim_value() ? dim.dim_value() : -1);
  }
  const auto agrees = [](int64_t fixed, int64_t size) { return fixed < 0 || fixed == size; };
  return std::ranges::equal(declared, tensor.shape(), agrees) ? std::nullopt
                                                              : std::optional(declared);
}

void check_tensor_fits(const std::string& where, const HostTensor& tensor,
                       const onnx::TypeProto::Tensor& type) {
  require<Invalid>(type.elem_type() != 0, where, " has no type in the model");
  const DType declared_type = dtype_from_onnx(type.elem_type());
  require<Invalid>(tensor.type() == declared_type, where, " is ", tensor.type(),
                   ", and the model takes ", declared_type);
  if (const auto declared = contradicted_shape(tensor, type))
    fail<Invalid>(where, " has shape ", tensor.shape(), ", and the model takes ", *declared);
}

// Exporters declare the values as scalars, as vectors of one, or with no shape.
void check_map_fits(const std::string& where, const HostValue::Map& map,
                    const onnx::TypeProto::Map& type) {
  const DType keys = dtype_from_onnx(type.key_type());
  const DType values = dtype_from_onnx(type.value_type().tensor_type().elem_type());
  require<Invalid>(map.keys.type() == keys && map.values.type() == values, where, " maps ",
                   map.keys.type(), " to ", map.values.type(), ", and the model takes ", keys,
                   " to ", values);
}

bool is_label(const std::string& name, const onnx::GraphProto& graph) {
  for (const onnx::NodeProto& node : graph.node()) {
    if (node.output().empty() || node.output(0) != name) continue;
    const bool passes_on = node.op_type() == "Identity" || node.op_type() == "Cast";
    return passes_on ? is_label(node.input(0), graph)
                     : qualified_op(node) == "ai.onnx.ml.TreeEnsembleClassifier";
  }
  return false;
}

}  // namespace

void check_value(const std::string& where, const HostValue& value, const onnx::TypeProto& type) {
  switch (declared_kind(type)) {
    case DeclaredKind::Undeclared:
    case DeclaredKind::Unsupported:
      return;
    case DeclaredKind::Optional:
      if (!value.is_nothing()) check_value(where, value, type.optional_type().elem_type());
      return;
    case DeclaredKind::Sequence:
      require<Invalid>(value.is_sequence(), where, " is ", value.kind(), ", not a sequence");
      for (const HostValue& item : value.sequence()) {
        check_value(where, item, type.sequence_type().elem_type());
      }
      return;
    case DeclaredKind::Map:
      require<Invalid>(value.is_map(), where, " is ", value.kind(), ", not a map");
      return check_map_fits(where, value.entries(), type.map_type());
    case DeclaredKind::Tensor:
      require<Invalid>(value.is_tensor(), where, " is ", value.kind(), ", not a tensor");
      return check_tensor_fits(where, value.tensor(), type.tensor_type());
  }
}

std::string comma_separated(const std::set<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += str(text.empty() ? "" : ", ", name);
  return text;
}

std::string listing(const std::set<std::string>& names) {
  return names.empty() ? "There are none." : "There are: " + comma_separated(names);
}

std::vector<const onnx::ValueInfoProto*> required_inputs(const onnx::GraphProto& graph) {
  const std::set<std::string> initializers = initializer_names(graph);
  std::vector<const onnx::ValueInfoProto*> inputs;
  for (const auto& input : graph.input()) {
    if (!initializers.contains(input.name())) inputs.push_back(&input);
  }
  return inputs;
}

void check_inputs(const DataSet& data, const onnx::GraphProto& graph) {
  for (const Feed& feed : data.inputs) {
    const auto input = std::ranges::find(graph.input(), feed.name, &onnx::ValueInfoProto::name);
    require<Invalid>(input != graph.input().end(), data.name, ": the model has no input \"",
                     feed.name, "\"");
    check_value(str(data.name, ": input \"", feed.name, "\""), feed.value, input->type());
  }
  for (const onnx::ValueInfoProto* input : required_inputs(graph)) {
    require<Invalid>(std::ranges::count(data.inputs, input->name(), &Feed::name) > 0, data.name,
                     ": input \"", input->name(), "\" has no data");
  }
}

void check_output_types(const Case& test) {
  if (test.is_bare()) return;
  const auto& ports = test.model.proto->graph().output();
  for (const DataSet& data : test.data_sets) {
    for (int i = 0; i < ports.size(); ++i) {
      const HostValue& want = data.expected->at(i);
      const int declared = ports[i].type().tensor_type().elem_type();
      if (declared == 0 || !want.is_tensor()) continue;
      require<Invalid>(want.tensor().type() == dtype_from_onnx(declared), data.name, ": output \"",
                       ports[i].name(), "\" is ", want.tensor().type(), ", and the model declares ",
                       dtype_from_onnx(declared));
    }
  }
}

std::string contradiction_in(const std::vector<HostValue>& outputs, const Model& model) {
  const auto& ports = model.proto->graph().output();
  for (int i = 0; i < ports.size(); ++i) {
    if (!outputs.at(i).is_tensor()) continue;
    const HostTensor& tensor = outputs[i].tensor();
    const onnx::TypeProto::Tensor& type = ports[i].type().tensor_type();
    const std::string start = str("output \"", ports[i].name(), "\" ");
    if (type.elem_type() != 0 && static_cast<int>(tensor.type()) != type.elem_type())
      return str(start, "is ", tensor.type(), ", and the model declares another type");
    const auto declared = contradicted_shape(tensor, type);
    // LightGBM's exporter declares one label, for a batch of any size.
    if (declared == Shape{1} && tensor.shape().size() == 1 &&
        is_label(ports[i].name(), model.proto->graph()))
      continue;
    if (declared)
      return str(start, "has shape ", tensor.shape(), ", and the model declares ", *declared);
  }
  return "";
}

}  // namespace parity
