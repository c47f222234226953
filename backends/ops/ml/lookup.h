#pragma once

#include "core/math.h"
#include "ops/call.h"

// Lists of labels and categories, and finding things in them.
namespace parity::ml {

// Of two attributes, the one that lists anything. Throws Invalid unless exactly one does.
HostTensor either_list(Call& call, const char* ints_name, const char* strings_name);

// For each of `wanted`, the value beside the last key that equals it, or else `otherwise`.
// The search runs on the host.
Tensor looked_up(const HostTensor& wanted, const HostTensor& keys, const Tensor& values,
                 const Tensor& otherwise);

}  // namespace parity::ml
