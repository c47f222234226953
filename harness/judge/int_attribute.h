#pragma once

#include <onnx/onnx_pb.h>

#include "graph/proto_names.h"

namespace parity {

inline int64_t int_attribute(const onnx::NodeProto& node, const std::string& name,
                             int64_t fallback) {
  const onnx::AttributeProto* attribute = find_attribute(node, name);
  return attribute != nullptr ? attribute->i() : fallback;
}

}  // namespace parity
