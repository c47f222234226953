#include "core/views.h"

#include <algorithm>

#include "core/transfer.h"

namespace parity {
namespace {

Tensor view_of(const Tensor& x, const View& view, const Shape& shape) {
  if (element_count(shape) == 0) {
    return x.holding({nullptr, x.workspace().storage(x.type()), Layout::dense(shape)});
  }
  return x.viewing(x.workspace().primitives().view(x.array(), view));
}

void check_region(const Region& region, const Shape& shape) {
  require(region.size() == shape.size(), "a slice of ", region.size(), " axes does not fit ",
          shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto [start, count, step] = region[axis];
    if (count == 0) continue;
    const int64_t room = step > 0 ? shape[axis] - 1 - start : -start;
    require(count > 0 && step != 0 && start >= 0 && start < shape[axis] && count - 1 <= room / step,
            count, " elements from ", start, " in steps of ", step, " do not fit axis ", axis,
            " of ", shape);
  }
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  if (shape == x.shape()) return x;
  require(element_count(shape) == x.size(), "cannot reshape ", x.shape(), " to ", shape);
  const bool needs_copy =
      x.size() > 0 && !x.array().layout.is_dense() && !try_reshape(x.array().layout, shape);
  return view_of(needs_copy ? x.dense() : x, ReshapeView{shape}, shape);
}

Tensor flatten(const Tensor& x) { return reshape(x, {x.size()}); }

Tensor squeeze(const Tensor& x, const Axes& axes) {
  Shape shape = x.shape();
  for (const int64_t axis : normalize_axes(axes, x.rank())) {
    require(shape[axis] == 1, "cannot squeeze axis ", axis, " of ", x.shape());
    shape[axis] = -1;
  }
  std::erase(shape, -1);
  return reshape(x, shape);
}

Tensor unsqueeze(const Tensor& x, const Axes& axes) {
  Axes positions = normalize_axes(axes, x.rank() + std::ssize(axes));
  std::ranges::sort(positions);
  Shape shape = x.shape();
  for (const int64_t axis : positions) shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Tensor permute(const Tensor& x, const Axes& order) {
  require(std::ssize(order) == x.rank(), "permutation ", order, " does not fit ", x.shape());
  const Axes axes = normalize_axes(order, x.rank());
  if (std::ranges::is_sorted(axes)) return x;
  Shape shape;
  shape.reserve(axes.size());
  for (const int64_t axis : axes) shape.push_back(x.dim(axis));
  return view_of(x, PermuteView{axes}, shape);
}

Tensor swap_axes(const Tensor& x, int64_t a, int64_t b) {
  Axes order = axis_range(0, x.rank());
  std::swap(order[normalize_axis(a, x.rank())], order[normalize_axis(b, x.rank())]);
  return permute(x, order);
}

Tensor move_axis(const Tensor& x, int64_t from, int64_t to) {
  from = normalize_axis(from, x.rank());
  Axes order = axis_range(0, x.rank());
  std::erase(order, from);
  order.insert(order.begin() + normalize_axis(to, x.rank()), from);
  return permute(x, order);
}

Tensor slice(const Tensor& x, const Region& region) {
  check_region(region, x.shape());
  return view_of(x, SliceView{region}, shape_of(region));
}

Tensor slice(const Tensor& x, int64_t axis, Span span) {
  Region region = whole_region(x.shape());
  region[normalize_axis(axis, x.rank())] = span;
  return slice(x, region);
}

Tensor pick(const Tensor& x, int64_t axis, int64_t position) {
  return squeeze(slice(x, axis, {position, 1}), {axis});
}

Tensor flip(const Tensor& x, int64_t axis) {
  return slice(x, axis, {x.dim(axis) - 1, x.dim(axis), -1});
}

Tensors split(const Tensor& x, int64_t axis, const Ints& sizes) {
  Tensors parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    if (size < 0 || size > x.dim(axis) - start) break;
    parts.push_back(slice(x, axis, {start, size}));
    start += size;
  }
  require(parts.size() == sizes.size() && start == x.dim(axis), "sizes ", sizes,
          " do not split axis ", axis, " of ", x.shape());
  return parts;
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (shape == x.shape()) return x;
  require(broadcast_shapes(x.shape(), shape) == shape, "cannot broadcast ", x.shape(), " to ",
          shape);
  Shape aligned(shape.size(), 1);
  std::ranges::copy_backward(x.shape(), aligned.end());
  return view_of(reshape(x, aligned), BroadcastView{shape}, shape);
}

Tensor concat(const Tensors& parts, int64_t axis) {
  require(!parts.empty(), "there is nothing to concatenate");
  const Tensor& first = parts.front();
  axis = normalize_axis(axis, first.rank());
  Shape shape = with_dim(first.shape(), axis, 0);
  std::vector<Piece> pieces;
  auto fit = Tensor::Fit::Exact;
  for (const Tensor& part : parts) {
    require(part.type() == first.type(), "cannot concatenate ", first.type(), " and ", part.type());
    require(part.rank() == first.rank() && with_dim(part.shape(), axis, shape[axis]) == shape,
            "cannot concatenate ", first.shape(), " and ", part.shape(), " along axis ", axis);
    Region region = whole_region(part.shape());
    region[axis].start = shape[axis];
    shape[axis] += part.dim(axis);
    if (part.size() > 0) pieces.push_back({part.array(), std::move(region)});
    if (part.fit() != Tensor::Fit::Exact) fit = part.fit();
  }
  if (element_count(shape) == 0) return zeros(first.workspace(), shape, first.type());
  return {first.workspace(), first.type(), first.workspace().kernels().assemble(shape, pieces),
          fit};
}

Tensor stack(const Tensors& parts, int64_t axis) {
  Tensors rows;
  for (const Tensor& part : parts) rows.push_back(unsqueeze(part, {axis}));
  return concat(rows, axis);
}

Tensor embed(const Tensor& x, const Shape& shape, const Region& region) {
  check_region(region, shape);
  require(shape_of(region) == x.shape(), x.shape(), " does not fill ", shape_of(region));
  if (element_count(shape) == 0 || x.size() == 0) return zeros(x.workspace(), shape, x.type());
  return x.holding(x.workspace().kernels().assemble(shape, {{x.array(), region}}));
}

}  // namespace parity
