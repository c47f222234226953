#pragma once

#include <string>
#include <vector>

#include "draw/nodes/assemble.h"

namespace parity {

// The ops that have a recipe: ONNX's, and those of com.microsoft, which have that before their
// names.
std::vector<std::string> subjects();
std::vector<std::string> microsoft_subjects();

// By the recipe of an op among those. Throws Unfit.
DrawnNode draw_node(NodeBuilder builder, const std::string& op);

// Throws Unfit where the draw leads to no valid model.
Part draw_case(Random& random, const std::string& subject);

}  // namespace parity
