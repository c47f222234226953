#pragma once

#include <functional>

#include "draw/nodes/node_builder.h"

// A recipe says what an op's schema cannot: how the shapes of its inputs relate, and which values
// the spec gives a meaning to.
namespace parity {

struct Recipe {
  std::vector<std::string> ops;
  std::function<void(NodeBuilder&)> draw;
};
using Recipes = std::vector<Recipe>;

Recipes elementwise_recipes();
Recipes reduction_recipes();
Recipes shape_recipes();
Recipes index_recipes();
Recipes window_recipes();
Recipes layer_recipes();
// Of the domain com.microsoft.
Recipes decoder_recipes();
Recipes fused_recipes();

}  // namespace parity
