#include "plugin/c_values.h"

#include <onnx/onnx_pb.h>

#include "graph/tensor_proto.h"

namespace parity {
namespace {

// Ends the reading of a sequence that holds itself.
constexpr int kMaxDepth = 16;
// Where version 1 of the struct ends, whatever is added to it later.
constexpr size_t kSmallestValue = offsetof(OnnxParityValue, items) + sizeof(void*);

HostTensor read_strings(const OnnxParityValue& value, const Shape& shape) {
  const int64_t count = element_count(shape);
  require(value.string_sizes != nullptr || count == 0, "string_sizes is null");
  std::string_view rest(static_cast<const char*>(value.data), value.data_size);
  std::vector<std::string> strings;
  for (const size_t size : std::span(value.string_sizes, count)) {
    require(size <= rest.size(), "the strings run past data_size, which is ", value.data_size);
    strings.emplace_back(rest.substr(0, size));
    rest.remove_prefix(size);
  }
  require(rest.empty(), "the strings end before data_size, which is ", value.data_size);
  return HostTensor::of_strings(shape, std::move(strings));
}

HostTensor read_tensor(const OnnxParityValue& value) {
  const DType type = from_c_type(value.type);
  require(value.rank <= kMaxRank, "rank ", value.rank, " is past the limit of ", kMaxRank);
  require(value.shape != nullptr || value.rank == 0, "shape is null");
  require(value.data != nullptr || value.data_size == 0, "data is null");
  const Shape shape(value.shape, value.shape + value.rank);
  if (type == DType::String) return read_strings(value, shape);

  const size_t size = (element_count(shape) * bit_width(type) + 7) / 8;
  require(value.data_size == size, "data_size is ", value.data_size, ", and ", type, shape,
          " takes ", size, " bytes");
  const std::span bytes(static_cast<const std::byte*>(value.data), size);
  if (bit_width(type) >= 8) {
    HostTensor tensor(type, type, shape);
    std::ranges::copy(bytes, tensor.bytes().begin());
    return tensor;
  }
  onnx::TensorProto packed;
  packed.set_data_type(value.type);
  packed.mutable_dims()->Assign(shape.begin(), shape.end());
  packed.set_raw_data(bytes.data(), size);
  return decode_tensor(packed, {});
}

ValueKind from_c_kind(int64_t number) {
  if (number == ONNX_PARITY_NOTHING) return ValueKind::Nothing;
  if (number == ONNX_PARITY_TENSOR) return ValueKind::Tensor;
  if (number == ONNX_PARITY_MAP) return ValueKind::Map;
  require(number == ONNX_PARITY_SEQUENCE, number, " is not a kind of value");
  return ValueKind::Sequence;
}

HostValue read_value(const OnnxParityValue* value, int depth);

HostValue read_sequence(const OnnxParityValue& value, int depth) {
  require(depth < kMaxDepth, "sequences nest more than ", kMaxDepth, " deep");
  require(value.items != nullptr || value.item_count == 0, "items is null");
  std::vector<HostValue> items;
  for (size_t i = 0; i < value.item_count; ++i) {
    // NOLINTNEXTLINE(performance-inefficient-vector-operation): the count may be absurd.
    items.push_back(read_value(value.items[i], depth + 1));
  }
  return HostValue::of_sequence(std::move(items));
}

HostValue read_map(const OnnxParityValue& value, int depth) {
  require(value.item_count == 2, "item_count is ", value.item_count,
          ", and a map has 2 items: its keys and its values");
  const HostValue parts = read_sequence(value, depth);
  return host_map(parts.sequence()[0].tensor(), parts.sequence()[1].tensor());
}

HostValue read_value(const OnnxParityValue* value, int depth) {
  require(value != nullptr, "a value is null");
  require(value->struct_size >= kSmallestValue, "struct_size is ", value->struct_size,
          ", and an OnnxParityValue takes ", kSmallestValue, " bytes");
  switch (from_c_kind(value->kind)) {
    case ValueKind::Nothing:
      return {};
    case ValueKind::Tensor:
      return read_tensor(*value);
    case ValueKind::Sequence:
      return read_sequence(*value, depth);
    case ValueKind::Map:
      return read_map(*value, depth);
  }
  unknown_kind();
}

}  // namespace

CValue::CValue(const HostValue& value) {
  switch (value.which()) {
    case ValueKind::Nothing:
      break;
    case ValueKind::Tensor:
      hold(value.tensor());
      break;
    case ValueKind::Sequence:
      hold_items(ONNX_PARITY_SEQUENCE, value.sequence());
      break;
    case ValueKind::Map:
      hold_items(ONNX_PARITY_MAP, {value.entries().keys, value.entries().values});
  }
}

void CValue::hold_items(int32_t kind, const HostValue::Sequence& items) {
  for (const HostValue& item : items) item_pointers_.push_back(items_.emplace_back(item).get());
  value_.kind = kind;
  value_.item_count = item_pointers_.size();
  value_.items = item_pointers_.data();
}

void CValue::hold(const HostTensor& tensor) {
  onnx::TensorProto proto;
  encode_tensor(tensor.with_type(tensor.storage()), proto);
  data_ = std::move(*proto.mutable_raw_data());
  for (const std::string& text : proto.string_data()) {
    data_ += text;
    string_sizes_.push_back(text.size());
  }
  digest_ = std::hash<std::string>()(data_);
  shape_ = tensor.shape();
  value_.kind = ONNX_PARITY_TENSOR;
  value_.type = proto.data_type();
  value_.rank = shape_.size();
  value_.shape = shape_.data();
  value_.data = data_.data();
  value_.data_size = data_.size();
  value_.string_sizes = string_sizes_.data();
}

bool CValue::was_written() const {
  return value_.kind == ONNX_PARITY_TENSOR ? std::hash<std::string>()(data_) != digest_
                                           : std::ranges::any_of(items_, &CValue::was_written);
}

HostValue from_c_value(const OnnxParityValue* value) { return read_value(value, 0); }

DType from_c_type(int32_t number) {
  const std::span types = all_dtypes();
  const auto type = std::ranges::find(types, number, [](DType t) { return static_cast<int>(t); });
  require(type != types.end(), number, " is not the number of a known element type");
  return *type;
}

}  // namespace parity
