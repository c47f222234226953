#pragma once

#include "report/report.h"

namespace parity {

// Sets the placement of the result and of each of its ops from where its nodes ran. The runtime
// names the nodes of its own form of the model, so an op that it has rewritten is the device's only
// if all that it was rewritten to is.
void place_ops(Result& result);

// Says so if the node at fault was not the device's.
void mention_fallback(Result& result);

}  // namespace parity
