#pragma once

#include <optional>

#include "core/host_tensor.h"

// The keys of a map: a vector of int64 or of strings, which always stays on the host.
namespace parity {

// Throws unless the tensor can be keys. Integers of any type become int64.
HostTensor as_keys(const HostTensor& x);

// Below, at or above zero, as key `i` of `a` is below, equal to or above key `j` of `b`.
int compare_keys(const HostTensor& a, int64_t i, const HostTensor& b, int64_t j);
bool are_same_keys(const HostTensor& a, const HostTensor& b);
// The positions of the keys, from the least up. Equal ones keep their order.
Ints ascending_order(const HostTensor& keys);
// The position of a key that equals the one before it.
std::optional<int64_t> find_repeat(const HostTensor& ascending_keys);

// A vector of the elements at these row-major positions.
HostTensor elements_at(const HostTensor& x, const Ints& positions);

}  // namespace parity
