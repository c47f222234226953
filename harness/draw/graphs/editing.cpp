#include "draw/graphs/editing.h"

namespace parity {

void set_attribute(onnx::NodeProto& node, const std::string& name, const Setting& setting) {
  remove_attribute(node, name);
  onnx::AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  encode_setting(setting, attribute);
}

HostTensor tensor_of(DType type, const Shape& shape, const Floats& values) {
  return HostTensor::of(type, shape, values).stored_as(type);
}

HostTensor int64_list(const Ints& values) {
  return HostTensor::of(DType::Int64, {std::ssize(values)}, values);
}

}  // namespace parity
