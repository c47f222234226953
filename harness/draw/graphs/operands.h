#pragma once

#include "draw/graphs/editing.h"
#include "graph/graph.h"
#include "graph/proto_names.h"

namespace parity {

// The finite ones among some numbers lie from `low` to `high`.
struct Extremes {
  double low = 0;
  double high = 0;
  bool has_infinity = false;
  bool has_nan = false;
  bool has_zero = false;

  double magnitude() const { return std::max(-low, high); }
};

Extremes extremes_of(const HostValue& value);

// A node and its inputs.
struct Operands {
  const Node& node;
  const std::vector<HostValue>& inputs;

  bool is(std::initializer_list<std::string_view> ops) const {
    return std::ranges::count(ops, node.ref.op) > 0;
  }
  bool has(size_t index) const { return index < inputs.size() && inputs[index].is_tensor(); }
  const HostTensor& operator[](size_t index) const { return inputs[index].tensor(); }
  Extremes span(size_t index) const { return has(index) ? extremes_of(inputs[index]) : Extremes(); }
  const onnx::AttributeProto& attribute(const std::string& name) const {
    const onnx::AttributeProto* found = find_attribute(*node.proto, name);
    return found != nullptr ? *found : onnx::AttributeProto::default_instance();
  }
  bool sets(const std::string& name) const { return attribute(name).has_name(); }
  Ints ints(const std::string& name) const {
    return {attribute(name).ints().begin(), attribute(name).ints().end()};
  }
  bool has_windows() const {
    return sets("kernel_shape") || is({"Conv", "ConvTranspose", "ConvInteger", "QLinearConv"});
  }
  void require_that(bool holds, const char* fault) const {
    require<Unfit>(holds, node.ref.op, ": ", fault);
  }
};

// The shapes and attributes that the spec asks for, and that neither ONNX's checker nor `cpu`
// insists on. The first input must be a tensor. Throws Unfit.
void require_proper_forms(const Operands& x);

}  // namespace parity
