#include "core/linear.h"

#include "core/transfer.h"
#include "core/views.h"

namespace parity {
namespace {

Shape columns_shape(const Tensor& x, const Window& window) {
  const size_t rank = window.input.size();
  require(rank > 0 && window.kernel.size() == rank && window.output.size() == rank &&
              window.strides.size() == rank && window.dilations.size() == rank &&
              window.pads.size() == rank,
          "kernel ", window.kernel, " does not fit spatial shape ", window.input);
  return {x.dim(0), x.dim(1), element_count(window.kernel), element_count(window.output)};
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  require(a.type() == b.type() && (is_float(a.type()) || is_integer(a.type())),
          "cannot multiply matrices of ", a.type(), " and ", b.type());
  require(a.rank() > 0 && b.rank() > 0 && a.dim(-1) == b.dim(b.rank() == 1 ? 0 : -2),
          "cannot multiply matrices of shapes ", a.shape(), " and ", b.shape());
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, {1})), {-1});
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, {0}), b), {-2});

  const Shape batch = broadcast_shapes(sub_shape(a.shape(), 0, a.rank() - 2),
                                       sub_shape(b.shape(), 0, b.rank() - 2));
  const Shape shape = join({batch, {a.dim(-2), b.dim(-1)}});
  if (element_count(shape) == 0 || a.dim(-1) == 0) return zeros(a.device(), shape, a.type());
  const Tensor left = broadcast_to(a, with_dim(shape, -1, a.dim(-1)));
  const Tensor right = broadcast_to(b, with_dim(shape, -2, b.dim(-2)));
  return {a.device(), a.type(), a.device().kernels().matmul(left.array(), right.array())};
}

Tensor unfold(const Tensor& x, const Window& window, Scalar padding) {
  const Shape shape = columns_shape(x, window);
  require(sub_shape(x.shape(), 2) == window.input, x.shape(), " does not have spatial shape ",
          window.input);
  if (element_count(shape) == 0 || x.size() == 0) {
    return full(x.device(), shape, x.type(), padding);
  }
  return x.holding(x.device().kernels().unfold(x.array(), window, padding));
}

Tensor fold(const Tensor& columns, const Window& window) {
  const Shape expected = columns_shape(columns, window);
  require(columns.shape() == expected, "expected columns ", expected, ", got ", columns.shape());
  const Shape shape = join({sub_shape(expected, 0, 2), window.input});
  if (element_count(shape) == 0 || columns.size() == 0) {
    return zeros(columns.device(), shape, columns.type());
  }
  return {columns.device(), columns.type(),
          columns.device().kernels().fold(columns.array(), window)};
}

}  // namespace parity
