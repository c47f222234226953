#include "graph/devices.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace parity {
namespace {

using Names = std::initializer_list<std::string_view>;

bool is_one_of(const Node& node, Names ops) { return std::ranges::count(ops, node.ref.op) > 0; }

bool reads_shape_alone(const Node& node) { return is_one_of(node, {"Shape", "Size"}); }

bool only_relabels(const Node& node) {
  return is_one_of(node, {"Identity", "Reshape", "Squeeze", "Unsqueeze"});
}

// None of these can make a large result from small inputs.
bool is_shape_arithmetic(const Node& node) {
  return only_relabels(node) ||
         is_one_of(node,
                   {"Abs",     "Add",        "And",   "Cast",  "Concat", "Div",  "Equal", "Gather",
                    "Greater", "Less",       "Max",   "Min",   "Mod",    "Mul",  "Neg",   "Not",
                    "Or",      "ReduceProd", "Slice", "Split", "Sub",    "Where"});
}

bool could_be_shape(DType type, const Shape& shape) {
  return (type == DType::Int64 || type == DType::Int32 || type == DType::Bool) &&
         shape.size() <= 1 && element_count(shape) <= kMaxRank;
}

}  // namespace

Devices::Work Devices::Work::operator-(const Work& before) const {
  return {backend - before.backend, host - before.host, host_steps - before.host_steps,
          recorded_reads - before.recorded_reads};
}

Placement Devices::Work::placement() const {
  if (backend == 0) return Placement::Host;
  return host == 0 ? Placement::Device : Placement::Assisted;
}

Devices::Devices(Primitives& backend, Primitives& host, Precision precision)
    : backend_(backend, precision),
      text_(host, precision),
      shapes_(host, precision),
      literals_(host, precision) {}

Value Devices::settle(const Value& value) {
  return value.map([&](const Tensor& tensor) {
    return tensor.on(tensor.type() == DType::String ? text_ : backend_);
  });
}

Value Devices::feed(const HostValue& value) {
  return settle(value.map([&](const HostTensor& tensor) { return Tensor(backend_, tensor); }));
}

Tensor Devices::constant(const HostTensor& value) {
  if (could_be_shape(value.type(), value.shape())) return {literals_, value};
  return feed(value).tensor();
}

Device& Devices::choose(const Node& node, const Values& inputs) {
  bool has_text = false;
  bool has_shape = false;
  bool has_data = false;
  for (const Value& input : inputs) {
    has_data |= input.is_sequence();
    input.for_each_tensor([&](const Tensor& tensor) {
      const bool is_shape =
          &tensor.device() == &shapes_ && could_be_shape(tensor.type(), tensor.shape());
      has_text |= tensor.type() == DType::String;
      has_shape |= is_shape;
      has_data |= !is_shape && &tensor.device() != &literals_;
    });
  }
  if (has_text) return text_;
  if (has_data) return backend_;
  if (has_shape) return is_shape_arithmetic(node) ? shapes_ : backend_;
  return only_relabels(node) ? literals_ : backend_;
}

Device& Devices::place(const Node& node, Values& inputs) {
  if (reads_shape_alone(node)) return shapes_;
  Device& device = choose(node, inputs);
  for (Value& input : inputs) {
    input = input.map([&](const Tensor& tensor) { return tensor.on(device); });
  }
  return device;
}

Devices::Work Devices::work() {
  Work work{.backend = backend_.activity().kernels,
            .recorded_reads = backend_.activity().recorded_reads};
  for (Device* device : {&backend_, &text_, &shapes_, &literals_}) {
    work.host_steps += device->activity().host_steps;
    if (device != &backend_) work.host += device->activity().kernels;
  }
  work.host += work.host_steps;
  return work;
}

void Devices::add(const Work& work) {
  backend_.activity().kernels += work.backend;
  backend_.activity().host_steps += work.host_steps;
  shapes_.activity().kernels += work.host - work.host_steps;
}

}  // namespace parity
