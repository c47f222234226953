#include "cases/map_proto.h"

#include <onnx/onnx_pb.h>
// After the header above, which defines what this one needs.
#include <onnx/onnx-data.pb.h>

#include "graph/tensor_proto.h"

namespace parity {
namespace {

HostTensor keys_in(const onnx::MapProto& proto) {
  const bool is_text = proto.key_type() == onnx::TensorProto::STRING;
  require<Invalid>(
      is_text || (proto.key_type() != 0 && is_integer(dtype_from_onnx(proto.key_type()))),
      "a map's key_type is ", proto.key_type(), ", which is no integer or string type");
  require<Invalid>(is_text ? proto.keys().empty() : proto.string_keys().empty(),
                   "a map has keys that are not of its key_type");
  if (!is_text)
    return HostTensor::of(DType::Int64, {proto.keys_size()},
                          Ints(proto.keys().begin(), proto.keys().end()));
  return HostTensor::of_strings({proto.string_keys_size()},
                                {proto.string_keys().begin(), proto.string_keys().end()});
}

HostTensor values_in(const onnx::SequenceProto& proto, DType type_if_empty,
                     const std::filesystem::path& folder) {
  require<Unsupported>(proto.sequence_values().empty() && proto.map_values().empty() &&
                           proto.optional_values().empty() && proto.sparse_tensor_values().empty(),
                       "a map's values must be single numbers or strings");
  const auto& items = proto.tensor_values();
  const DType type = items.empty() ? type_if_empty : dtype_from_onnx(items[0].data_type());
  HostTensor values(type, type, {items.size()});
  std::vector<std::string> texts;
  for (int i = 0; i < items.size(); ++i) {
    const HostTensor item = decode_tensor(items[i], folder);
    require<Unsupported>(item.size() == 1, "a map's values must be single numbers or strings");
    require<Invalid>(item.type() == type, "a map's values are both ", type, " and ", item.type());
    if (type == DType::String) texts.push_back(item.strings().front());
    std::ranges::copy(item.bytes(), values.bytes().begin() + int64_t{i} * byte_width(type));
  }
  return type == DType::String ? HostTensor::of_strings(values.shape(), std::move(texts)) : values;
}

}  // namespace

HostValue map_of_case(const HostTensor& keys, const HostTensor& values) {
  HostValue map = host_map(keys, values);
  if (const auto repeat = find_repeat(map.entries().keys))
    fail<Invalid>("a map has key ", map.entries().keys.text_at(*repeat), " twice");
  return map;
}

HostValue numbered_map(int key_type, const HostTensor& values) {
  const Ints numbers = axis_range(0, values.size());
  if (key_type != onnx::TensorProto::STRING)
    return host_map(HostTensor::of(DType::Int64, values.shape(), numbers), values);
  std::vector<std::string> texts;
  for (const int64_t number : numbers) texts.push_back(str(number));
  return host_map(HostTensor::of_strings(values.shape(), std::move(texts)), values);
}

HostValue decode_map(const onnx::MapProto& proto, const onnx::TypeProto& declared,
                     const std::filesystem::path& folder) {
  const int number = declared.map_type().value_type().tensor_type().elem_type();
  return map_of_case(
      keys_in(proto),
      values_in(proto.values(), number != 0 ? dtype_from_onnx(number) : DType::Float32, folder));
}

void encode_map(const HostValue::Map& map, onnx::MapProto& proto) {
  proto.set_key_type(static_cast<int>(map.keys.type()));
  proto.mutable_values()->set_elem_type(onnx::SequenceProto::TENSOR);
  for (int64_t i = 0; i < map.keys.size(); ++i) {
    if (map.keys.type() == DType::String) {
      proto.add_string_keys(map.keys.strings()[i]);
    } else {
      proto.add_keys(map.keys.elements<int64_t>()[i]);
    }
    encode_tensor(elements_at(map.values, {i}).with_shape({}),
                  *proto.mutable_values()->add_tensor_values());
  }
}

}  // namespace parity
