#pragma once

#include <functional>
#include <optional>

#include "bounds/grid.h"
#include "compare/compare.h"
#include "core/backend.h"

// How far rounding alone can move a model's outputs. The model runs many times on `cpu`, with noise
// in place of each rounding. These runs give only the width of a bound, and never its centre.
namespace parity {

struct ModelBounds {
  std::vector<std::shared_ptr<const ValueBounds>> outputs;
  // The first node whose integer result, such as a quantised value, the noise changed.
  std::optional<NodeRef> first_flip;
  // Without it, the bounds hold however the backend stores that type.
  bool has_float64 = false;
};

// Throws where `cpu` cannot run the model. `on_run` is called before each run.
ModelBounds compute_bounds(const Model& model, const Feeds& feeds,
                           const bounds::Arithmetic& arithmetic,
                           const std::function<void()>& on_run = {});

// The coarser of what the two sides of a comparison claim.
bounds::Arithmetic arithmetic_of(const Rules& rules);
// False for a model that only moves data, unless the backend holds that data in 16 bits.
bool needs_bounds(const Rules& rules);
Rules with_bounds(Rules rules, const ModelBounds& bounds);

}  // namespace parity
