#include "core/transfer.h"

#include "core/views.h"

namespace parity {
namespace {

HostTensor read(const Tensor& x) {
  if (x.is_recorded()) ++x.workspace().activity().recorded_reads;
  return x.host_copy() != nullptr ? *x.host_copy() : x.download();
}

Scalar read_single(const Tensor& x) {
  require(x.size() == 1, "expected one value, got shape ", x.shape());
  return read(x).at(0);
}

}  // namespace

Tensor scalar(Workspace& workspace, DType type, Scalar value) {
  if (type == DType::String) return {workspace, HostTensor::of_strings({}, {""})};
  const auto number = value.as<double>();
  const auto fit = number == 0 || number == 1 ? Tensor::Fit::Exact : Tensor::Fit::Unrounded;
  if (is_float(type)) return {workspace, HostTensor::of<double>(type, {}, {number}), fit};
  require(number == std::trunc(number), number, " is not a value of type ", type);
  if (number < 0) return {workspace, HostTensor::of<int64_t>(type, {}, {value.as<int64_t>()}), fit};
  return {workspace, HostTensor::of<uint64_t>(type, {}, {value.as<uint64_t>()}), fit};
}

Tensor full(Workspace& workspace, const Shape& shape, DType type, Scalar value) {
  return broadcast_to(scalar(workspace, type, value), shape);
}

Tensor zeros(Workspace& workspace, const Shape& shape, DType type) {
  return full(workspace, shape, type, 0);
}

Tensor full_like(const Tensor& x, Scalar value) {
  return full(x.workspace(), x.shape(), x.type(), value);
}

Tensor int_table(Workspace& workspace, const Shape& shape, const Ints& values) {
  return {workspace, HostTensor::of(DType::Int64, shape, values)};
}

Tensor float_table(Workspace& workspace, const Shape& shape, DType type,
                   const std::vector<double>& values) {
  return {workspace, HostTensor::of(type, shape, values), Tensor::Fit::Unrounded};
}

Tensor iota(Workspace& workspace, int64_t count) {
  if (element_count({count}) == 0) return zeros(workspace, {0}, DType::Int64);
  return {workspace, DType::Int64, workspace.kernels().iota(count)};
}

Ints read_ints(const Tensor& x) { return read(x).values<int64_t>(); }
int64_t read_int(const Tensor& x) { return read_single(x).as<int64_t>(); }
std::vector<double> read_floats(const Tensor& x) { return read(x).values<double>(); }
double read_float(const Tensor& x) { return read_single(x).as<double>(); }

HostTensor to_host(const Tensor& x) {
  ++x.workspace().activity().host_steps;
  return read(x);
}

Tensor from_host(Workspace& workspace, HostTensor result) {
  ++workspace.activity().host_steps;
  const bool is_exact = result.storage() == result.type() || !is_float(result.type());
  return {workspace, std::move(result), is_exact ? Tensor::Fit::Exact : Tensor::Fit::Unrounded};
}

}  // namespace parity
