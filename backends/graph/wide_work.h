#pragma once

#include "graph/graph.h"
#include "ops/call.h"

// Where float16 is stored as itself, each primitive rounds to it. A real backend's kernel for
// Softmax or the like keeps its steps in f32, and so do these.
namespace parity {

bool needs_wide_work(const Node& node, const Workspace& workspace);

// Runs the call's op with float16 held in f32, and stores its results as usual.
Values run_wide(const Node& node, Call& call, const Values& inputs);

}  // namespace parity
