#pragma once

#include "ops/call.h"

// Reading a sliding window from the attributes that convolutions and pools share.
namespace parity {

struct PaddedWindow : Window {
  Ints pads_after;
};

// The window that slides over spatial shape `input`.
PaddedWindow sliding_window(Call& call, const Shape& input, const Shape& kernel);

// For an op that undoes a sliding window, whose own input holds one element per window position.
// The window's `input` is the op's output. It is `size` if given, and the pads then follow from it.
Window transposed_window(Call& call, const Shape& positions, const Shape& kernel,
                         std::optional<Shape> size);

// [n, c, positions] as [n, c, output...].
Tensor unflatten_positions(const Tensor& x, const Window& window);

}  // namespace parity
