#include "core/tensor.h"

#include "core/tape.h"

namespace parity {
namespace {

Tensor copied(const Tensor& x) {
  return x.holding(
      x.workspace().kernels().assemble(x.shape(), {{x.array(), whole_region(x.shape())}}));
}

}  // namespace

Tensor::Tensor(Workspace& workspace, DType type, Array array, Fit fit)
    : state_(std::make_shared<State>(
          State{&workspace, type, array.shape(), element_count(array.shape()), fit})) {
  state_->array = std::move(array);
}

Tensor::Tensor(Workspace& workspace, HostTensor host, Fit fit)
    : state_(
          std::make_shared<State>(State{&workspace, host.type(), host.shape(), host.size(), fit})) {
  state_->host = std::move(host);
}

const Array& Tensor::array() const {
  if (!state_->array) state_->array = workspace().upload(*state_->host);
  return *state_->array;
}

bool Tensor::is_recorded() const {
  const Tape* tape = workspace().primitives().tape();
  return tape != nullptr && size() > 0 && state_->array && tape->is_recorded(*state_->array);
}

Tensor Tensor::watched() const {
  Tensor variable = holding(workspace().primitives().tape()->watch(array()));
  variable.state_->host = state_->host;
  return variable;
}

Tensor Tensor::rounded() const {
  if (fit() == Fit::Exact || size() == 0 || !workspace().needs_rounding(type())) return *this;
  return {workspace(), type(), workspace().kernels().round_to(array(), type(), {}), Fit::Exact};
}

Tensor Tensor::stored_as(DType storage) const {
  if (array().storage == storage) return *this;
  // Not counted as work, since no op asked for it.
  Tensor result = holding(size() == 0 ? Array{nullptr, storage, array().layout}
                                      : workspace().primitives().cast(array(), storage));
  result.state_->host = state_->host;
  return result;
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

Tensor Tensor::on(Workspace& other) const {
  if (&other == &workspace()) return *this;
  return {other, host_copy() != nullptr ? *host_copy() : download(), fit()};
}

HostTensor Tensor::download() const {
  if (type() == DType::String && host_copy() != nullptr) return *host_copy();
  return workspace().download(dense().array(), type());
}

}  // namespace parity
