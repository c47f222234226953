#pragma once

#include <string_view>

#include "core/tensor.h"

// The gradient of each primitive, written with primitives. In each rule `g` is the gradient of the
// result `y`, and `operand` says which float operand's gradient is wanted.
namespace parity::autodiff {

std::string_view rule_name(const View& view);
std::string_view rule_name(UnaryOp op);
std::string_view rule_name(BinaryOp op);
std::string_view rule_name(ReduceOp op);
std::string_view rule_name(ScatterOp op);

Tensor view_gradient(const View& view, const Shape& source, const Tensor& g);
Tensor unary_gradient(UnaryOp op, const Tensor& x, const Tensor& y, const Tensor& g);
Tensor binary_gradient(BinaryOp op, int operand, const Tensor& a, const Tensor& b, const Tensor& y,
                       const Tensor& g);
Tensor reduce_gradient(ReduceOp op, const Tensor& x, int64_t axis, const Tensor& y,
                       const Tensor& g);
Tensor scan_gradient(ReduceOp op, const Tensor& x, int64_t axis, const Tensor& g);

struct Scatter {
  ScatterOp op;
  Tensor x;
  Tensor indices;
  Tensor updates;
  int64_t axis;
};
Tensor scatter_gradient(const Scatter& call, int operand, const Tensor& y, const Tensor& g);

Tensor convolve_gradient(int operand, const Tensor& x, const Tensor& filters, const Window& window,
                         const Tensor& g);

}  // namespace parity::autodiff
