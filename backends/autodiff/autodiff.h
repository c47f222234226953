#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "core/tape.h"
#include "core/tensor.h"

namespace parity {

// Sees what each gradient rule returns for one operand, and may replace it.
// `rule` is a name such as "matmul", and `operand` counts the primitive's float operands from 0.
using GradientHook = std::function<Tensor(std::string_view rule, int operand, const Tensor&)>;

// Wraps any backend's primitives in reverse-mode differentiation. The results are the inner
// backend's own, and the backward pass runs on it too.
std::unique_ptr<Tape> make_autodiff(std::shared_ptr<Primitives> inner, GradientHook hook = {});

}  // namespace parity
