#pragma once

#include "draw/nodes/assemble.h"

// Small helpers for the code that builds and mutates graphs.
namespace parity {

void set_attribute(onnx::NodeProto& node, const std::string& name, const Setting& setting);

// Throws Unfit where there is none.
template <class T>
T pick_one(Random& random, const std::vector<T>& choices) {
  require<Unfit>(!choices.empty(), "there is nothing to choose from");
  return random.pick(choices);
}

// Stored as `type`.
HostTensor tensor_of(DType type, const Shape& shape, const Floats& values);
HostTensor int64_list(const Ints& values);

}  // namespace parity
