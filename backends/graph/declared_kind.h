#pragma once

#include <onnx/onnx_pb.h>

#include "core/value.h"

namespace parity {

// What a model says that an input or an output is. As with ValueKind, switch on it with no default.
enum class DeclaredKind : uint8_t {
  Undeclared,
  Tensor,
  Sequence,
  Optional,
  Unsupported,  // No ValueKind can hold it.
  Map,
};

// The maps that ONNX's ops take and give: from int64 or strings, to single numbers or strings.
inline bool is_plain_map(const onnx::TypeProto::Map& map) {
  return map.value_type().has_tensor_type() && (map.key_type() == onnx::TensorProto::INT64 ||
                                                map.key_type() == onnx::TensorProto::STRING);
}

inline DeclaredKind declared_kind(const onnx::TypeProto& type) {
  switch (type.value_case()) {
    case onnx::TypeProto::kTensorType:
      return DeclaredKind::Tensor;
    case onnx::TypeProto::kSequenceType:
      return DeclaredKind::Sequence;
    case onnx::TypeProto::kOptionalType:
      return DeclaredKind::Optional;
    case onnx::TypeProto::kMapType:
      return is_plain_map(type.map_type()) ? DeclaredKind::Map : DeclaredKind::Unsupported;
    case onnx::TypeProto::kSparseTensorType:
      return DeclaredKind::Unsupported;
    default:
      return DeclaredKind::Undeclared;
  }
}

}  // namespace parity
