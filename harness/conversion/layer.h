#pragma once

#include "bounds/grid.h"
#include "conversion/observed_model.h"
#include "report/model_comparison.h"

namespace parity::conversion {

// The two models, and one set of inputs.
struct Subject {
  ObservedModel& a;
  ObservedModel& b;
  const Feeds& feeds_of_a;
  const Feeds& feeds_of_b;
  const Samples& values_of_a;
  // From B's inputs and outputs to A's.
  std::unordered_map<std::string, std::string> ports;
  bounds::Arithmetic arithmetic;    // Of the backends that the models are meant for.
  bool has_random_outputs = false;  // A has.
};

// A tensor of B beside one of A, while B runs on A's values.
struct Layer {
  LayerResult result;
  // One op makes both, from tensors that are lined up.
  bool is_twin = false;
  Segment in_b;
  Segment in_a;  // Empty where an earlier layer has the same counterpart.
  Sample sample;
  HostValue own;   // The sample's real numbers.
  HostValue want;  // A's, in B's shape if the sizes are equal.

  double error() const { return result.own.relative_error(); }
  bool is_fault() const { return result.state == LayerState::Fault; }
};

}  // namespace parity::conversion
