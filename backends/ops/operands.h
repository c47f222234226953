#pragma once

#include <utility>

#include "ops/call.h"

namespace parity {

// `b` with axes of size 1 after it, so that its first axis lines up with `axis` of a tensor of
// `rank`.
Tensor align_at(const Tensor& b, int64_t axis, int64_t rank);

// The two inputs of an elementwise op. Before opset 7, attributes say how they broadcast.
std::pair<Tensor, Tensor> binary_operands(Call& call);

}  // namespace parity
