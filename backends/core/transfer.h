#pragma once

#include <vector>

#include "core/tensor.h"

// Making tensors from host values, and reading them back.
namespace parity {

// Constants, and tables that follow from shapes and attributes alone.
Tensor scalar(Device& device, DType type, Scalar value);
Tensor full(Device& device, const Shape& shape, DType type, Scalar value);
Tensor zeros(Device& device, const Shape& shape, DType type);
Tensor full_like(const Tensor& x, Scalar value);
Tensor int_table(Device& device, const Shape& shape, const Ints& values);
Tensor float_table(Device& device, const Shape& shape, DType type,
                   const std::vector<double>& values);
// The int64 values 0 to count - 1.
Tensor iota(Device& device, int64_t count);

// Parameters: axes, shapes, bounds and flags. They come from the host's 64-bit copy if there is
// one. Never read data with these, because placement would not show it.
Ints read_ints(const Tensor& x);
int64_t read_int(const Tensor& x);
std::vector<double> read_floats(const Tensor& x);
double read_float(const Tensor& x);

// Work on the host, which placement shows: its input, and its result.
HostTensor to_host(const Tensor& x);
Tensor from_host(Device& device, HostTensor result);

}  // namespace parity
