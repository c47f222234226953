#pragma once

#include <cstdint>
#include <vector>

namespace parity {

using Ints = std::vector<int64_t>;
using Shape = Ints;
using Axes = Ints;

inline constexpr int64_t kMaxRank = 64;
inline constexpr int64_t kMaxElements = int64_t{1} << 32;

// Throws on a negative dimension, and past the limits above.
int64_t element_count(const Shape& shape);

// Maps an axis in [-rank, rank) to [0, rank), and throws on any other.
int64_t normalize_axis(int64_t axis, int64_t rank);
// The same for each axis, in the given order. Throws on a repeat.
Axes normalize_axes(const Axes& axes, int64_t rank);
// begin, begin + 1, ..., end - 1.
Axes axis_range(int64_t begin, int64_t end);

// NumPy's broadcasting. Throws when the shapes do not match.
Shape broadcast_shapes(const Shape& a, const Shape& b);

// The dimensions in [begin, end), and those from `begin` on.
Shape sub_shape(const Shape& shape, int64_t begin, int64_t end);
Shape sub_shape(const Shape& shape, int64_t begin);
Shape join(const std::vector<Shape>& parts);
Shape with_dim(Shape shape, int64_t axis, int64_t size);

// The coordinates of the element at row-major position `flat`.
Ints unravel(int64_t flat, const Shape& shape);

// For a positive divisor.
inline int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }

}  // namespace parity
