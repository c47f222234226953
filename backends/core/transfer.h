#pragma once

#include <vector>

#include "core/tensor.h"

// Making tensors from host values, and reading them back.
namespace parity {

// Constants, and tables that follow from shapes and attributes alone.
Tensor scalar(Workspace& workspace, DType type, Scalar value);
Tensor full(Workspace& workspace, const Shape& shape, DType type, Scalar value);
Tensor zeros(Workspace& workspace, const Shape& shape, DType type);
Tensor full_like(const Tensor& x, Scalar value);
Tensor int_table(Workspace& workspace, const Shape& shape, const Ints& values);
Tensor float_table(Workspace& workspace, const Shape& shape, DType type,
                   const std::vector<double>& values);
// The int64 values 0 to count - 1.
Tensor iota(Workspace& workspace, int64_t count);

// Parameters: axes, shapes, bounds and flags. They come from the host's 64-bit copy if there is
// one. Never read data with these, because placement would not show it.
Ints read_ints(const Tensor& x);
int64_t read_int(const Tensor& x);
std::vector<double> read_floats(const Tensor& x);
double read_float(const Tensor& x);

// Work on the host, which placement shows: its input, and its result.
HostTensor to_host(const Tensor& x);
Tensor from_host(Workspace& workspace, HostTensor result);

}  // namespace parity
