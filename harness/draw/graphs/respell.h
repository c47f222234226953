#pragma once

#include "draw/graphs/editing.h"

namespace parity {

// Moves the draft to another opset. What one version of an op takes as an attribute and the other
// as an input is moved over. The meaning may change, as a Softmax's does. May throw Unfit.
void respell(Part& draft, int opset);

}  // namespace parity
