#pragma once

#include "commands/compare/observed_model.h"
#include "judge/bounds/grid.h"
#include "judge/elements/unpadded.h"
#include "judge/judge.h"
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
  Terms terms;                      // Of the backends that the models are meant for.
  bool has_random_outputs = false;  // A has.

  Unpadded unpadded(const HostValue& got, const HostValue& want, const std::string& in_a) const {
    return {got, want, terms.padding.get(), in_a};
  }
};

// A tensor of B beside one of A, while B runs on A's values.
struct Layer {
  LayerResult result;
  // One op makes both, from tensors that are lined up.
  bool is_twin = false;
  // The nodes that make each from tensors that are lined up, and those tensors.
  Nodes in_b;
  Nodes in_a;  // Empty where an earlier layer has the same counterpart.
  Names inputs_in_b;
  Names inputs_in_a;
  Sample sample;
  HostValue own;   // The sample's real numbers.
  HostValue want;  // A's, in B's shape if the sizes are equal. At padding it is `own`.
  std::vector<bool> at_padding;

  Unpadded unpadded() const { return {own, want, at_padding}; }
  double error() const { return result.own.relative_error(); }
  // The factor by which it is off, where one explains most of its error.
  std::optional<double> gain() const {
    if (!own.is_tensor() || !want.is_tensor()) return std::nullopt;
    const Unpadded shown = unpadded();
    return gain_error(shown.got.tensor(), shown.want.tensor());
  }
  bool is_fault() const { return result.state == LayerState::Fault; }
};

inline HostValue shaped_like(const HostValue& value, const HostValue& other) {
  const bool has_same_size =
      value.is_tensor() && other.is_tensor() && value.tensor().size() == other.tensor().size();
  return has_same_size ? value.tensor().with_shape(other.tensor().shape()) : value;
}

}  // namespace parity::conversion
