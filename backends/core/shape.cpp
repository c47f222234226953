#include "core/shape.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"

namespace parity {

int64_t element_count(const Shape& shape) {
  require(std::ssize(shape) <= kMaxRank, "rank ", shape.size(), " is past the limit of ", kMaxRank);
  // An empty tensor's other dimensions still make its strides, so they must not overflow.
  const bool is_empty = std::ranges::find(shape, 0) != shape.end();
  const int64_t limit = is_empty ? INT64_MAX : kMaxElements;
  int64_t count = 1;
  for (const int64_t dim : shape) {
    require(dim >= 0, "shape ", shape, " has a negative dimension");
    require(!__builtin_mul_overflow(count, std::max<int64_t>(dim, 1), &count) && count <= limit,
            "shape ", shape, " is past the limit of ", kMaxElements, " elements");
  }
  return is_empty ? 0 : count;
}

int64_t normalize_axis(int64_t axis, int64_t rank) {
  require(axis >= -rank && axis < rank, "axis ", axis, " is out of range for rank ", rank);
  return axis < 0 ? axis + rank : axis;
}

Axes normalize_axes(const Axes& axes, int64_t rank) {
  Axes normalized;
  normalized.reserve(axes.size());
  for (const int64_t axis : axes) {
    const int64_t position = normalize_axis(axis, rank);
    require(std::ranges::count(normalized, position) == 0, "axes ", axes, " repeat axis ", axis);
    normalized.push_back(position);
  }
  return normalized;
}

Axes axis_range(int64_t begin, int64_t end) {
  Axes axes(std::max<int64_t>(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  auto dim = result.end() - std::ssize(shorter);
  for (const int64_t other : shorter) {
    require(*dim == other || *dim == 1 || other == 1, "shapes ", a, " and ", b,
            " do not broadcast");
    if (*dim == 1) *dim = other;
    ++dim;
  }
  return result;
}

Shape sub_shape(const Shape& shape, int64_t begin, int64_t end) {
  require(0 <= begin && begin <= end && end <= std::ssize(shape), "shape ", shape,
          " has too few dimensions");
  return {shape.begin() + begin, shape.begin() + end};
}

Shape sub_shape(const Shape& shape, int64_t begin) {
  return sub_shape(shape, begin, std::ssize(shape));
}

Shape join(const std::vector<Shape>& parts) {
  Shape joined;
  constexpr size_t kUsualRank = 6;
  joined.reserve(kUsualRank);
  for (const Shape& part : parts) joined.insert(joined.end(), part.begin(), part.end());
  return joined;
}

Shape with_dim(Shape shape, int64_t axis, int64_t size) {
  shape[normalize_axis(axis, std::ssize(shape))] = size;
  return shape;
}

Ints unravel(int64_t flat, const Shape& shape) {
  Ints index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = flat % shape[axis];
    flat /= shape[axis];
  }
  return index;
}

}  // namespace parity
