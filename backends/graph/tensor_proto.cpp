#include "graph/tensor_proto.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>
#include <utility>

#include "core/pages.h"
#include "graph/external_data.h"

namespace parity {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX's raw data is little-endian");

using Bytes = std::shared_ptr<std::byte[]>;

int64_t packed_size(DType type, int64_t count) { return ceil_div(count * bit_width(type), 8); }

void check_length(int64_t found, int64_t needed, const char* unit) {
  require<Invalid>(found == needed, "it holds ", found, " ", unit, ", and its shape needs ",
                   needed);
}

bool is_external(const onnx::TensorProto& proto) {
  return proto.data_location() == onnx::TensorProto::EXTERNAL;
}

Shape shape_of(const onnx::TensorProto& proto) {
  return {proto.dims().begin(), proto.dims().end()};
}

// Calls `visit` with the field that holds the type where raw_data does not. Each entry is one
// element, or one packed byte, in its low bits.
template <class Visit>
auto visit_typed_field(const onnx::TensorProto& proto, DType type, const Visit& visit) {
  switch (type) {
    case DType::Float32:
      return visit(proto.float_data());
    case DType::Float64:
      return visit(proto.double_data());
    case DType::Int64:
      return visit(proto.int64_data());
    case DType::UInt32:
    case DType::UInt64:
      return visit(proto.uint64_data());
    default:
      return visit(proto.int32_data());
  }
}

// A 6-bit element is the one kind that is packed in raw_data and not in its typed field.
bool has_one_element_per_entry(DType type) { return bit_width(type) >= 6; }

// An entry of int32_data or uint64_data can hold more than the type, and the rest would be lost.
template <class Entry>
void check_range(const google::protobuf::RepeatedField<Entry>& field, DType type) {
  if constexpr (std::is_integral_v<Entry>) {
    if (bit_width(type) == 8 * sizeof(Entry) || type == DType::Bool) return;
    const int bits = has_one_element_per_entry(type) ? bit_width(type) : 8;
    const bool is_number = is_integer(type) && has_one_element_per_entry(type);
    // Writers give a float's bits, and a packed byte, with or without a sign.
    const int64_t min = is_number ? integer_min(type) : bits < 8 ? 0 : -(int64_t{1} << (bits - 1));
    const uint64_t max = is_number ? integer_max(type) : (uint64_t{1} << bits) - 1;
    for (int i = 0; i < field.size(); ++i) {
      require<Invalid>(std::cmp_greater_equal(field[i], min) && std::cmp_less_equal(field[i], max),
                       "value ", i, " is ", field[i], ", which ", type, " cannot hold");
    }
  }
}

void check(const onnx::TensorProto& proto, const std::filesystem::path& folder) {
  const int64_t count = element_count(shape_of(proto));
  require<Invalid>(proto.data_type() != onnx::TensorProto::UNDEFINED, "it has no type");
  const auto type = std::ranges::find(all_dtypes(), proto.data_type(),
                                      [](DType known) { return static_cast<int>(known); });
  const bool is_known = type != all_dtypes().end();
  const int64_t size = is_known ? packed_size(*type, count) : 0;
  const int64_t length = is_external(proto) ? locate_external_data(proto, folder, size).length
                                            : std::ssize(proto.raw_data());
  // An outside backend may have a type that is unknown here.
  if (!is_known) return;
  if (*type == DType::String) return check_length(proto.string_data_size(), count, "strings");
  if (is_external(proto) || length > 0) return check_length(length, size, "bytes");
  visit_typed_field(proto, *type, [&](const auto& field) {
    check_length(field.size(), has_one_element_per_entry(*type) ? count : size, "values");
    check_range(field, *type);
  });
}

Bytes external_bytes(const ExternalData& data, DType type) {
  // A process may have only so many mappings.
  constexpr int64_t kSmallestMapped = int64_t{256} << 10;
  if (data.length >= kSmallestMapped && data.offset % byte_width(type) == 0) {
    if (Bytes mapped = map_file(data.file, data.offset, data.length)) return mapped;
  }
  Bytes bytes = new_block(data.length);
  std::ifstream file(data.file, std::ios::binary);
  file.seekg(data.offset).read(reinterpret_cast<char*>(bytes.get()), data.length);
  require<Invalid>(file.good(), "cannot read ", data.file.string());
  return bytes;
}

// The tensor's bytes as its file holds them.
Bytes stored_bytes(const onnx::TensorProto& proto, DType type, int64_t size,
                   const std::filesystem::path& folder, const std::shared_ptr<const void>& owner) {
  if (is_external(proto)) return external_bytes(locate_external_data(proto, folder, size), type);
  const bool is_raw = !proto.raw_data().empty();
  auto* raw = reinterpret_cast<std::byte*>(const_cast<char*>(proto.raw_data().data()));
  if (is_raw && owner) return {owner, raw};

  Bytes bytes(new std::byte[size]);
  if (is_raw) {
    std::memcpy(bytes.get(), raw, size);
  } else {
    visit_typed_field(proto, type, [&, width = byte_width(type)](const auto& field) {
      for (int i = 0; i < field.size(); ++i) {
        std::memcpy(bytes.get() + int64_t{i} * width, &field[i], width);
      }
    });
  }
  return bytes;
}

// Sub-byte elements fill each byte from its low bits up, and one of 6 bits may span two bytes.
HostTensor unpack(const std::byte* packed, DType type, const Shape& shape) {
  HostTensor tensor(type, type, shape);
  const int bits = bit_width(type);
  const int sign = is_signed_integer(type) ? 1 << (bits - 1) : 0;
  const std::span<std::byte> elements = tensor.bytes();
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    const std::byte* first = packed + i * bits / 8;
    const auto shift = static_cast<int>(i * bits % 8);
    const int pair = std::to_integer<int>(first[0]) |
                     (shift + bits > 8 ? std::to_integer<int>(first[1]) << 8 : 0);
    const int field = (pair >> shift) & ((1 << bits) - 1);
    elements[i] = static_cast<std::byte>((field ^ sign) - sign);
  }
  return tensor;
}

}  // namespace

void check_tensor(const onnx::TensorProto& proto, const std::filesystem::path& folder) {
  try {
    check(proto, folder);
  } catch (const Error& error) {
    fail<Invalid>("tensor \"", proto.name(), "\": ", error.what());
  }
}

HostTensor decode_tensor(const onnx::TensorProto& proto, const std::filesystem::path& folder,
                         const std::shared_ptr<const void>& owner) {
  check_tensor(proto, folder);
  const DType type = dtype_from_onnx(proto.data_type());
  const Shape shape = shape_of(proto);
  if (type == DType::String) {
    return HostTensor::of_strings(shape, {proto.string_data().begin(), proto.string_data().end()});
  }
  const bool is_typed = !is_external(proto) && proto.raw_data().empty();
  const bool is_packed = bit_width(type) < 8 && !(is_typed && has_one_element_per_entry(type));
  const int64_t count = element_count(shape);
  const Bytes bytes = stored_bytes(
      proto, type, is_packed ? packed_size(type, count) : count * byte_width(type), folder, owner);
  if (is_packed) return unpack(bytes.get(), type, shape);
  // Converting makes every true a 1.
  return HostTensor(type, type == DType::Bool ? DType::UInt8 : type, shape, bytes).stored_as(type);
}

HostTensor decode_sparse_tensor(const onnx::SparseTensorProto& proto,
                                const std::filesystem::path& folder) {
  const HostTensor values = decode_tensor(proto.values(), folder);
  const HostTensor indices = decode_tensor(proto.indices(), folder);
  const Shape shape(proto.dims().begin(), proto.dims().end());
  // An index is either one row-major position or one coordinate per axis.
  const Shape bounds = indices.shape().size() == 2 ? shape : Shape{element_count(shape)};
  require<Invalid>(indices.size() == values.size() * std::ssize(bounds), "sparse indices ",
                   indices.shape(), " do not fit values ", values.shape());

  const bool is_text = values.type() == DType::String;
  HostTensor dense(values.type(), values.type(), shape);
  std::vector<std::string> texts(is_text ? dense.size() : 0);
  const int width = byte_width(values.type());
  int64_t next = 0;
  for (int64_t i = 0; i < values.size(); ++i) {
    int64_t position = 0;
    for (const int64_t bound : bounds) {
      const auto index = indices.at(next++).as<int64_t>();
      require<Invalid>(index >= 0 && index < bound, "sparse index ", index, " is outside ", shape);
      position = position * bound + index;
    }
    if (is_text) texts[position] = values.strings()[i];
    std::memcpy(dense.bytes().data() + position * width, values.bytes().data() + i * width, width);
  }
  return is_text ? HostTensor::of_strings(shape, std::move(texts)) : dense;
}

std::vector<std::pair<std::string, HostTensor>> decode_initializers(
    const onnx::GraphProto& graph, const std::filesystem::path& folder,
    const std::shared_ptr<const void>& owner) {
  std::vector<std::pair<std::string, HostTensor>> tensors;
  for (const auto& tensor : graph.initializer()) {
    tensors.emplace_back(tensor.name(), decode_tensor(tensor, folder, owner));
  }
  for (const auto& sparse : graph.sparse_initializer()) {
    tensors.emplace_back(sparse.values().name(), decode_sparse_tensor(sparse, folder));
  }
  return tensors;
}

void encode_tensor(const HostTensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<int>(tensor.type()));
  proto.mutable_dims()->Assign(tensor.shape().begin(), tensor.shape().end());
  if (tensor.type() == DType::String) {
    proto.mutable_string_data()->Assign(tensor.strings().begin(), tensor.strings().end());
    return;
  }
  const HostTensor native = tensor.stored_as(tensor.type());
  const int bits = bit_width(tensor.type());
  std::string raw(packed_size(tensor.type(), tensor.size()), '\0');
  if (bits >= 8) std::memcpy(raw.data(), native.bytes().data(), raw.size());
  for (int64_t i = 0; bits < 8 && i < tensor.size(); ++i) {
    const int field = std::to_integer<int>(native.bytes()[i]) % (1 << bits);
    const int pair = field << (i * bits % 8);
    raw[i * bits / 8] = static_cast<char>(raw[i * bits / 8] | pair);
    if (pair > UINT8_MAX) raw[i * bits / 8 + 1] = static_cast<char>(pair >> 8);
  }
  proto.set_raw_data(std::move(raw));
}

}  // namespace parity
