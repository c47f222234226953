#include "judge/bounds/op_errors.h"

#include <bit>
#include "judge/bounds/extent.h"
#include "judge/numbers.h"
#include "ops/call.h"

namespace parity::bounds {
namespace {

// A standard deviation, in last places of the largest element along the axes, or else of 1.
struct OpError {
  double places;
  std::optional<Axes> axes;
};

Axes axes_from(int64_t first, const Tensor& y) {
  return axis_range(std::min(first, y.rank()), y.rank());
}

OpError error_of_coordinates(const Tensor& x, const Tensor& y) {
  Axes resized;
  int64_t length = 1;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) == y.dim(axis)) continue;
    resized.push_back(axis);
    length = std::max(length, x.dim(axis));
  }
  return {kDeviationPerPosition * static_cast<double>(length),
          resized.empty() ? axes_from(2, y) : resized};
}

// From 14 to 4, the coordinates are exact for whoever multiplies by 3.5, and not for whoever
// divides by the scale.
bool has_exact_scales(const Tensor& x, const Tensor& y) {
  return std::ranges::equal(x.shape(), y.shape(), [](int64_t from, int64_t to) {
    const auto [small, large] = std::minmax(from, to);
    return small > 0 && large % small == 0 && std::has_single_bit<uint64_t>(large / small);
  });
}

std::optional<OpError> error_of(const OpTraits& traits, Call& call, const Tensor& y,
                                NoisyPrimitives& primitives) {
  const Tensor& x = call.input(0);
  switch (traits.error_scale) {
    case ErrorScale::Result:
    case ErrorScale::Steps:
      break;
    case ErrorScale::One:
      return OpError{kDeviationOfOne};
    case ErrorScale::Mixed:
      return OpError{kDeviationOfMixed, axes_from(traits.first_mixed_axis(call), y)};
    case ErrorScale::Channel:
      return OpError{kDeviationOfMixed, axes_from(2, y)};
    case ErrorScale::Position:
      // Doubling a size gives exact coordinates, and nearest-neighbour resizing has no weights.
      if (primitives.has_rounded_table() || (primitives.has_table() && !has_exact_scales(x, y)))
        return error_of_coordinates(x, y);
      break;
    case ErrorScale::Accumulated:
      if (holds_short_numbers({primitives, y.array()})) break;
      return OpError{kDeviationPerStep * static_cast<double>(y.size()), axes_from(0, y)};
    case ErrorScale::Folded:
      if (!is_narrow_float(y.type())) break;
      return OpError{kDeviationOfFolded * unit_in_last_place(1, y.type()) /
                         unit_in_last_place(1, DType::Float32),
                     axes_from(2, y)};
  }
  return std::nullopt;
}

}  // namespace

Tensor with_op_error(const OpTraits& traits, Call& call, const Tensor& y,
                     NoisyPrimitives& primitives) {
  if (!is_float(y.type()) || y.size() == 0) return y;
  const std::optional<OpError> error = error_of(traits, call, y, primitives);
  return error ? y.holding(primitives.with_error(y.array(), error->places, error->axes)) : y;
}

}  // namespace parity::bounds
