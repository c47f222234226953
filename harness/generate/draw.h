#pragma once

#include <string>
#include <vector>

#include "generate/assemble.h"

namespace parity {

// The subject whose cases are small graphs.
inline constexpr const char* kChain = "chain";

// What a case can be about: each op that has a recipe, and kChain.
std::vector<std::string> subjects();

// By the recipe of an op among subjects(). Throws Unfit.
DrawnNode draw_node(NodeBuilder builder, const std::string& op);

// Throws Unfit where the draw leads to no valid model.
Drawn draw_case(Random& random, const std::string& subject);

}  // namespace parity
