#include "graph/workspaces.h"

namespace parity {
namespace {

bool could_be_shape(DType type, const Shape& shape) {
  return (type == DType::Int64 || type == DType::Int32 || type == DType::Bool) &&
         shape.size() <= 1 && element_count(shape) <= kMaxRank;
}

// Such a value is data, whatever it holds.
bool is_container(const Value& value) {
  switch (value.which()) {
    case ValueKind::Nothing:
    case ValueKind::Tensor:
      return false;
    case ValueKind::Sequence:
    case ValueKind::Map:
      return true;
  }
  unknown_kind();
}

}  // namespace

Workspaces::Work Workspaces::Work::operator-(const Work& before) const {
  return {backend - before.backend, host - before.host, host_steps - before.host_steps,
          recorded_reads - before.recorded_reads};
}

Placement Workspaces::Work::placement() const {
  if (backend == 0) return Placement::Host;
  return host == 0 ? Placement::Device : Placement::Assisted;
}

Workspaces::Workspaces(Primitives& backend, Primitives& host, Precision precision)
    : backend_(backend, precision),
      text_(host, precision),
      shapes_(host, precision),
      literals_(host, precision) {}

Value Workspaces::settle(const Value& value) {
  return value.map([&](const Tensor& tensor) {
    return tensor.on(tensor.type() == DType::String ? text_ : backend_);
  });
}

Value Workspaces::feed(const HostValue& value) {
  return settle(value.map([&](const HostTensor& tensor) { return Tensor(backend_, tensor); }));
}

Tensor Workspaces::constant(const HostTensor& value) {
  if (could_be_shape(value.type(), value.shape())) return {literals_, value};
  return feed(value).tensor();
}

Workspace& Workspaces::choose(const Node& node, const Values& inputs) {
  bool has_text = false;
  bool has_shape = false;
  bool has_data = false;
  for (const Value& input : inputs) {
    has_data |= is_container(input);
    input.for_each_tensor([&](const Tensor& tensor) {
      const bool is_shape =
          &tensor.workspace() == &shapes_ && could_be_shape(tensor.type(), tensor.shape());
      has_text |= tensor.type() == DType::String;
      has_shape |= is_shape;
      has_data |= !is_shape && &tensor.workspace() != &literals_;
    });
  }
  if (has_text) return text_;
  if (has_data) return backend_;
  const OpTraits& traits = node.traits();
  if (traits.data >= DataFlow::Relabelled) return has_shape ? shapes_ : literals_;
  return has_shape && traits.does_shape_arithmetic ? shapes_ : backend_;
}

Workspace& Workspaces::place(const Node& node, Values& inputs) {
  if (node.traits().reads_shape_alone) return shapes_;
  Workspace& workspace = choose(node, inputs);
  for (Value& input : inputs) {
    input = input.map([&](const Tensor& tensor) { return tensor.on(workspace); });
  }
  return workspace;
}

bool Workspaces::is_like_shape(const Value& value) const {
  if (!value.is_tensor()) return value.is_nothing();
  const Tensor& x = value.tensor();
  return (&x.workspace() == &shapes_ || &x.workspace() == &literals_) &&
         could_be_shape(x.type(), x.shape());
}

Workspaces::Work Workspaces::work() {
  Work work{.backend = backend_.activity().kernels,
            .recorded_reads = backend_.activity().recorded_reads};
  for (Workspace* workspace : {&backend_, &text_, &shapes_, &literals_}) {
    work.host_steps += workspace->activity().host_steps;
    if (workspace != &backend_) work.host += workspace->activity().kernels;
  }
  work.host += work.host_steps;
  return work;
}

void Workspaces::add(const Work& work) {
  backend_.activity().kernels += work.backend;
  backend_.activity().host_steps += work.host_steps;
  shapes_.activity().kernels += work.host - work.host_steps;
}

}  // namespace parity
