#pragma once

#include "commands/compare/forced_run.h"

namespace parity::conversion {

// Lines up B's tensors with A's. It runs B until each suspect is known to be a fault, or a
// difference that later nodes undo.
ForcedRun line_up(const Subject& subject);

}  // namespace parity::conversion
