#pragma once

#include <functional>
#include <optional>

#include "core/backend.h"
#include "judge/bounds/grid.h"
#include "judge/elements/compare.h"
#include "ops/traits.h"

// How far rounding alone can move a model's outputs. The model runs many times on `cpu`, with noise
// in place of each rounding. These runs give only the width of a bound, and never its centre.
namespace parity {

struct ModelBounds {
  std::vector<std::shared_ptr<const ValueBounds>> outputs;
  // The first node whose integer result, such as a quantised value, the noise changed.
  std::optional<NodeRef> first_flip;
  // Without it, the bounds hold however the backend stores that type.
  bool has_float64 = false;
  // Rounding alone can make the run fail, as when it decides a shape that a later node refuses.
  bool may_fail = false;
  // The values that a node lets a backend round to integers, by name.
  std::map<std::string, CoarseFactor> coarse_factors;
};

// Throws where `cpu` cannot run the model. The feeds must outlive it.
class BoundsSearch {
 public:
  // `on_run` is called before each run.
  BoundsSearch(const Model& model, const Feeds& feeds, const bounds::Arithmetic& arithmetic,
               std::function<void()> on_run = {});
  ~BoundsSearch();

  // From a few runs. What they miss only makes them narrower, so they can clear a result but not
  // condemn it.
  ModelBounds first_look();
  // Call this once.
  ModelBounds finish();

 private:
  class Runs;
  std::unique_ptr<Runs> runs_;
};

}  // namespace parity
