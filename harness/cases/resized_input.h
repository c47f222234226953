#pragma once

#include "core/host_tensor.h"

namespace parity {

// A user's input at another shape of the same rank. Each axis is cut short, or repeats. No new row
// of the first axis equals an earlier one: floats are scaled down, and `rotates` turns the last
// axis.
HostTensor resized_input(const HostTensor& x, const Shape& shape, bool rotates);

}  // namespace parity
