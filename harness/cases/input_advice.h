#pragma once

#include "cases/case.h"

namespace parity {

// For a run that failed at `node`, or at one that is not known: the seeded inputs that lead there,
// and how to set them. Empty if there are none.
std::string advice_on_inputs(const Model& model, const DataSet& data,
                             const std::optional<NodeRef>& node);

}  // namespace parity
