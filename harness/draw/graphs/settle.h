#pragma once

#include "draw/graphs/editing.h"
#include "model/settle.h"

namespace parity {

// run_and_record() for a drawn graph, whose outputs then have the shapes that ONNX infers. Throws
// Unfit unless ONNX's checker and inference accept it, and the spec fixes its outputs.
void settle(Part& draft);

}  // namespace parity
