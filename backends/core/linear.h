#pragma once

#include "core/tensor.h"

// The heavy linear operations.
namespace parity {

// NumPy's matmul: batch axes broadcast, and a vector counts as one row or one column.
Tensor matmul(const Tensor& a, const Tensor& b);

// [n, c, input...] to [n, c, taps, positions], and the transpose. See Window.
Tensor unfold(const Tensor& x, const Window& window, Scalar padding = 0);
Tensor fold(const Tensor& columns, const Window& window);

}  // namespace parity
