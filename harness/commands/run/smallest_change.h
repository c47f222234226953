#pragma once

#include "draw/inputs/explorer.h"

namespace parity {

// Two recipes that differ in one thing, and as little in that as was found.
struct SmallestChange {
  Recipe right;
  Recipe wrong;
};

// Takes back all that a failing recipe does not need, and then moves what is left towards the first
// set, which is right. `fails` is empty for a recipe that the model refuses, or once time is up.
SmallestChange smallest_change(const Explorer& explorer, const Recipe& failing,
                               const std::function<std::optional<bool>(const Recipe&)>& fails);

}  // namespace parity
