#pragma once

#include "graphs/draft.h"

namespace parity {

// Removes what no output needs, runs the draft on `cpu`, keeps its values and declares its outputs.
// Throws Unfit unless ONNX's checker and inference accept it, and the spec fixes its outputs.
void settle(Draft& draft);

// Keeps the edit only if the draft then settles. The edit may throw Unfit.
bool try_edit(Draft& draft, const std::function<void(Draft&)>& edit);

}  // namespace parity
