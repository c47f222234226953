#pragma once

#include "diagnosis/bench.h"

namespace parity {

// How well some nodes' last results alone show a fault in one of them.
struct Sensitivity {
  double resolution = 0;
  // A node in which a fault of kCoarsestResolution changes the results, and still passes.
  std::optional<NodeRef> blind_spot;
};

// Plants such a fault in each node in turn, on `cpu`, and asks the judge. Of a large model it tries
// a sample. Throws where `cpu` cannot follow the model.
Sensitivity sensitivity_of(Judge& judge, const Terms& terms, const Bench& bench);

}  // namespace parity
