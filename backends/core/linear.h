#pragma once

#include "core/tensor.h"

// The heavy linear operations.
namespace parity {

// NumPy's matmul: batch axes broadcast, and a vector counts as one row or one column.
Tensor matmul(const Tensor& a, const Tensor& b);

// [n, c, input...] to [n, c, taps, positions], and the transpose. See Window.
Tensor unfold(const Tensor& x, const Window& window, Scalar padding = 0);
Tensor fold(const Tensor& columns, const Window& window);

// [n, c, input...] and [m, c / groups, kernel...] to [n, m, output...].
Tensor convolve(const Tensor& x, const Tensor& filters, const Window& window, int64_t groups);
// The same from unfolded columns.
Tensor apply_filters(const Tensor& columns, const Tensor& filters, const Window& window,
                     int64_t groups);

}  // namespace parity
