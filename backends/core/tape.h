#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/primitives.h"

namespace parity {

// An output, and the weight that each of its elements has in the sum to differentiate.
struct Cotangent {
  Array output;
  Array weights;
};

// Primitives that run on another backend's, and record what they do to watched arrays.
class Tape : public Primitives {
 public:
  Tape* tape() final { return this; }

  // The float array `x` as a new variable. Whatever is computed from it is recorded.
  virtual Array watch(const Array& x) = 0;
  virtual bool is_recorded(const Array& x) const = 0;
  // `x` as a value that depends on a variable in a way that the tape did not see. A gradient that
  // reaches it throws Unsupported, with `culprit` as the node.
  virtual Array cut(const Array& x, const NodeRef& culprit) = 0;

  // The gradient of sum(output * weights), over all `seeds`, for each watched array in `variables`.
  virtual std::vector<Array> gradients(const std::vector<Cotangent>& seeds,
                                       const std::vector<Array>& variables) = 0;

  // A new tape that runs on this one, so that its gradients are recorded here in turn.
  virtual std::unique_ptr<Tape> nest() = 0;
  // Between this tape's arrays and those of the primitives that it runs on.
  virtual Array wrap(const Array& inner) = 0;
  virtual Array unwrap(const Array& x) const = 0;
};

}  // namespace parity
