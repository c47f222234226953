#pragma once

#include <optional>

#include "core/tensor.h"
#include "ops/traits.h"

namespace parity::bounds {

// Noise on all of an op's result, for error that its usual implementations have and ours lacks.
struct OpError {
  double places;               // The standard deviation, in last places of the working format.
  std::optional<double> size;  // Whose last place that is. Empty for the largest element's.
};

// For the float result `y` of a node whose first input is `x`. `has_rounded` is false where the
// node has only moved data, as nearest-neighbour resizing does.
inline std::optional<OpError> op_error(ErrorScale scale, const Tensor& x, const Tensor& y,
                                       bool has_rounded) {
  switch (scale) {
    case ErrorScale::Result:
      break;
    case ErrorScale::One:
      return OpError{0.6, 1.0};
    case ErrorScale::Largest:
      return OpError{1.5};
    case ErrorScale::Position: {
      int64_t length = 1;
      for (int64_t axis = 0; axis < x.rank(); ++axis) {
        if (x.dim(axis) != y.dim(axis)) length = std::max(length, x.dim(axis));
      }
      if (has_rounded) return OpError{0.4 * static_cast<double>(length)};
      break;
    }
    case ErrorScale::Steps:
      if (!is_narrow_float(y.type())) break;
      return OpError{0.4 * unit_in_last_place(1, y.type()) / unit_in_last_place(1, DType::Float32)};
  }
  return std::nullopt;
}

}  // namespace parity::bounds
