#pragma once

#include "core/math.h"
#include "ops/call.h"

// The steps that quantised ops share.
namespace parity {

// A scale or zero point that is one value, or one per position along `axis` of `shape`.
Tensor per_axis(const Tensor& parameter, const Shape& shape, int64_t axis);

// Each lines a scale or zero point up with the tensor that it belongs to.
using Align = Tensor (*)(const Tensor& parameter, const Tensor& owner);
Tensor per_tensor(const Tensor& parameter, const Tensor& owner);
Tensor per_filter(const Tensor& parameter, const Tensor& filters);
Tensor per_row(const Tensor& parameter, const Tensor& matrix);
Tensor per_column(const Tensor& parameter, const Tensor& matrix);

// Input `index` less its zero point, in the type that products accumulate in.
Tensor centered(const Call& call, int64_t index, int64_t zero_index, Align align,
                DType type = DType::Int32);

// The last steps of quantizing: `scaled` and the zero point are floats.
Tensor quantized(const Tensor& scaled, const Operand& zero_point, DType type,
                 bool saturates = true);

struct Quantized {
  Tensor values;
  Tensor scale;
  Tensor zero_point;
};

// As uint8, with the scale and zero point that just hold `x` and 0.
Quantized dynamically_quantized(const Tensor& x);

}  // namespace parity
