#include "core/tensor.h"

#include "core/tape.h"

namespace parity {
namespace {

Tensor copied(const Tensor& x) {
  return x.holding(
      x.device().kernels().assemble(x.shape(), {{x.array(), whole_region(x.shape())}}));
}

}  // namespace

Tensor::Tensor(Device& device, DType type, Array array, Fit fit)
    : state_(std::make_shared<State>(
          State{&device, type, array.shape(), element_count(array.shape()), fit})) {
  state_->array = std::move(array);
}

Tensor::Tensor(Device& device, HostTensor host, Fit fit)
    : state_(std::make_shared<State>(State{&device, host.type(), host.shape(), host.size(), fit})) {
  state_->host = std::move(host);
}

const Array& Tensor::array() const {
  if (!state_->array) state_->array = device().upload(*state_->host);
  return *state_->array;
}

bool Tensor::is_recorded() const {
  const Tape* tape = device().primitives().tape();
  return tape != nullptr && size() > 0 && state_->array && tape->is_recorded(*state_->array);
}

Tensor Tensor::watched() const {
  Tensor variable = holding(device().primitives().tape()->watch(array()));
  variable.state_->host = state_->host;
  return variable;
}

Tensor Tensor::rounded() const {
  if (fit() == Fit::Exact || size() == 0 || !device().needs_rounding(type())) return *this;
  return {device(), type(), device().kernels().round_to(array(), type(), {}), Fit::Exact};
}

Tensor Tensor::viewing(Array array) const {
  Tensor view = holding(std::move(array));
  view.state_->is_view = true;
  return view;
}

Tensor Tensor::dense() const {
  return size() == 0 || array().layout.is_dense() ? *this : copied(*this);
}

Tensor Tensor::materialized() const { return state_->is_view ? copied(*this) : dense(); }

Tensor Tensor::on(Device& other) const {
  if (&other == &device()) return *this;
  return {other, host_copy() != nullptr ? *host_copy() : download(), fit()};
}

HostTensor Tensor::download() const {
  if (type() == DType::String && host_copy() != nullptr) return *host_copy();
  return device().download(dense().array(), type());
}

}  // namespace parity
