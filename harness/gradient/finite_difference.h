#pragma once

#include <random>
#include <string>

#include "gradient/model_function.h"

namespace parity {

// Sizes from 0.5 to 1.5 with either sign, so that no element goes unseen. They are exact in f32.
Vector random_weights(size_t count, std::mt19937_64& random);

struct Probe {
  // Zero: nothing to get wrong. Unclear: a kink, or a slope that rounding drowns.
  enum class Finding : uint8_t { Zero, Agrees, Unclear, Disagrees };

  Finding finding;
  std::string message;
};

// Holds a gradient against central differences of the f64 `function`, along one random direction.
// `outputs` are the function's own, and `weights` are those that the gradient was taken under.
Probe probe_gradient(ModelFunction& function, const Variable& variable, const Vector& gradient,
                     const Vector& outputs, const Vector& weights, std::mt19937_64& random);

}  // namespace parity
