#pragma once

#include "draw/graphs/editing.h"

namespace parity {

// From a fed input of a piece to the value of the whole that stands for it.
using Bindings = std::map<std::string, std::string>;

// Adds a settled piece at the end of a settled draft, with the piece's outputs as further outputs.
// Only the piece runs again. Throws Unfit, and leaves the draft as it was, unless the piece settles
// in the draft's opset and on the bound values.
void splice(Part& whole, Part piece, const Bindings& bindings);

// Adds the nodes that make a tensor of this type and shape from another, and returns its name.
std::string adapt(Part& whole, const std::string& name, const HostTensor& like);

}  // namespace parity
