#pragma once

#include <memory>
#include <vector>

#include "gradient/variables.h"
#include "graph/interpreter.h"

namespace parity {

// The elements of every float tensor in one or more values, end to end.
using Vector = std::vector<double>;

Vector floats_of(const HostValue& value);

// A model on an autodiff backend, as a function from vectors to one vector.
class ModelFunction {
 public:
  ModelFunction(InterpretedBackend& backend, const Model& model, const Feeds& feeds,
                Precision precision)
      : interpreter_(backend.interpret(model, precision)), feeds_(feeds) {}

  // The float outputs, and the same with one variable's floats replaced.
  Vector outputs();
  Vector outputs_at(const Variable& variable, const Vector& floats);

  // The gradient of the outputs' weighted sum, for each variable.
  std::vector<Vector> gradients(const std::vector<Variable>& variables, const Vector& weights);
  // The most precision that a 16-bit float took from the last gradients() run. 0 with none.
  double narrow_epsilon() const { return narrow_epsilon_; }

 private:
  Vector run(const Feeds& feeds);

  std::unique_ptr<Interpreter> interpreter_;
  const Feeds& feeds_;
  double narrow_epsilon_ = 0;
};

}  // namespace parity
