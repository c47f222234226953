#pragma once

#include <functional>
#include <vector>

#include "bounds/bounds.h"
#include "graph/interpreter.h"

namespace parity {

// One run of a model on a backend, and all that is needed to look into it.
struct RunToDiagnose {
  const Model& model;
  const Feeds& feeds;
  const std::vector<HostValue>* got;   // Null when the run failed.
  const std::vector<HostValue>* want;  // Null where nothing says what is right.
  const Rules& rules;

  Backend& backend;
  // It runs the model under observation.
  InterpretedBackend& cpu;
  // Says what each part of the model should give. Null where that is `cpu`.
  Backend* reference;
  // Those of the whole model, whatever rule it was judged by. Null where there are none.
  std::function<const ModelBounds*()> bounds = [] { return nullptr; };
  // Called before each run of a part, so that each has the whole timeout.
  std::function<void()> on_part = [] {};

  // The model on `cpu`. The reference runs each node that `cpu` cannot, as a model of its own.
  std::unique_ptr<Interpreter> observable() const;
};

// Has a backend run each node that `cpu` cannot, as a model of its own.
StandIn stand_in_from(std::function<Backend&()> backend, const Model& model, const Feeds& feeds);

}  // namespace parity
