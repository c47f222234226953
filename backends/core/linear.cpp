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

void check_filters(int64_t channels, const Tensor& filters, int64_t groups) {
  require(
      channels % groups == 0 && filters.dim(1) == channels / groups && filters.dim(0) % groups == 0,
      "filters ", filters.shape(), " in ", groups, " groups do not fit ", channels, " channels");
}

// Such a window reads each element once and in order, so the input already is its columns.
bool is_pointwise(const Window& window) {
  const Ints ones(window.input.size(), 1);
  return window.kernel == ones && window.strides == ones && window.output == window.input &&
         window.pads == Ints(ones.size());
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
  if (element_count(shape) == 0 || a.dim(-1) == 0) return zeros(a.workspace(), shape, a.type());
  const Tensor left = broadcast_to(a, with_dim(shape, -1, a.dim(-1)));
  const Tensor right = broadcast_to(b, with_dim(shape, -2, b.dim(-2)));
  return {a.workspace(), a.type(), a.workspace().kernels().matmul(left.array(), right.array())};
}

Tensor unfold(const Tensor& x, const Window& window, Scalar padding) {
  const Shape shape = columns_shape(x, window);
  require(sub_shape(x.shape(), 2) == window.input, x.shape(), " does not have spatial shape ",
          window.input);
  if (element_count(shape) == 0 || x.size() == 0) {
    return full(x.workspace(), shape, x.type(), padding);
  }
  return x.holding(x.workspace().kernels().unfold(x.array(), window, padding));
}

Tensor fold(const Tensor& columns, const Window& window) {
  const Shape expected = columns_shape(columns, window);
  require(columns.shape() == expected, "expected columns ", expected, ", got ", columns.shape());
  const Shape shape = join({sub_shape(expected, 0, 2), window.input});
  if (element_count(shape) == 0 || columns.size() == 0) {
    return zeros(columns.workspace(), shape, columns.type());
  }
  return {columns.workspace(), columns.type(),
          columns.workspace().kernels().fold(columns.array(), window)};
}

Tensor convolve(const Tensor& x, const Tensor& filters, const Window& window, int64_t groups) {
  const Shape columns = columns_shape(x, window);
  check_filters(x.dim(1), filters, groups);
  if (is_pointwise(window)) return apply_filters(reshape(x, columns), filters, window, groups);
  const bool is_plain = x.type() == filters.type() && is_float(x.type()) && x.size() > 0 &&
                        filters.size() > 0 &&
                        element_count(join({{x.dim(0), filters.dim(0)}, window.output})) > 0;
  if (is_plain) {
    auto fused = x.workspace().kernels().convolve(x.array(), filters.array(), window);
    if (fused) return {x.workspace(), x.type(), *std::move(fused)};
  }
  return apply_filters(unfold(x, window), filters, window, groups);
}

Tensor apply_filters(const Tensor& columns, const Tensor& filters, const Window& window,
                     int64_t groups) {
  check_filters(columns.dim(1), filters, groups);
  const int64_t depth = filters.dim(1) * columns.dim(2);
  const Tensor rows = reshape(filters, {groups, filters.dim(0) / groups, depth});
  const Tensor patches = reshape(columns, {columns.dim(0), groups, depth, columns.dim(3)});
  return reshape(matmul(rows, patches), join({{columns.dim(0), filters.dim(0)}, window.output}));
}

}  // namespace parity
