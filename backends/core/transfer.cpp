#include "core/transfer.h"

#include "core/views.h"

namespace parity {
namespace {

HostTensor read(const Tensor& x) {
  if (x.is_recorded()) ++x.device().activity().recorded_reads;
  return x.host_copy() != nullptr ? *x.host_copy() : x.download();
}

Scalar read_single(const Tensor& x) {
  require(x.size() == 1, "expected one value, got shape ", x.shape());
  return read(x).at(0);
}

}  // namespace

Tensor scalar(Device& device, DType type, Scalar value) {
  if (type == DType::String) return {device, HostTensor::of_strings({}, {""})};
  const auto number = value.as<double>();
  const auto fit = number == 0 || number == 1 ? Tensor::Fit::Exact : Tensor::Fit::Unrounded;
  if (is_float(type)) return {device, HostTensor::of<double>(type, {}, {number}), fit};
  require(number == std::trunc(number), number, " is not a value of type ", type);
  if (number < 0) return {device, HostTensor::of<int64_t>(type, {}, {value.as<int64_t>()}), fit};
  return {device, HostTensor::of<uint64_t>(type, {}, {value.as<uint64_t>()}), fit};
}

Tensor full(Device& device, const Shape& shape, DType type, Scalar value) {
  return broadcast_to(scalar(device, type, value), shape);
}

Tensor zeros(Device& device, const Shape& shape, DType type) {
  return full(device, shape, type, 0);
}

Tensor full_like(const Tensor& x, Scalar value) {
  return full(x.device(), x.shape(), x.type(), value);
}

Tensor int_table(Device& device, const Shape& shape, const Ints& values) {
  return {device, HostTensor::of(DType::Int64, shape, values)};
}

Tensor float_table(Device& device, const Shape& shape, DType type,
                   const std::vector<double>& values) {
  return {device, HostTensor::of(type, shape, values), Tensor::Fit::Unrounded};
}

Tensor iota(Device& device, int64_t count) {
  if (element_count({count}) == 0) return zeros(device, {0}, DType::Int64);
  return {device, DType::Int64, device.kernels().iota(count)};
}

Ints read_ints(const Tensor& x) { return read(x).values<int64_t>(); }
int64_t read_int(const Tensor& x) { return read_single(x).as<int64_t>(); }
std::vector<double> read_floats(const Tensor& x) { return read(x).values<double>(); }
double read_float(const Tensor& x) { return read_single(x).as<double>(); }

HostTensor to_host(const Tensor& x) {
  ++x.device().activity().host_steps;
  return read(x);
}

Tensor from_host(Device& device, HostTensor result) {
  ++device.activity().host_steps;
  const bool is_exact = result.storage() == result.type() || !is_float(result.type());
  return {device, std::move(result), is_exact ? Tensor::Fit::Exact : Tensor::Fit::Unrounded};
}

}  // namespace parity
