#pragma once

#include <optional>
#include <string>

#include "ops/call.h"

namespace parity {

// Ops that take a list of any type have one attribute per type. These are their names.
struct ListNames {
  std::string floats;
  std::string ints;
  std::string strings;
};

// Whichever of them the node has, as a vector of float32, int64 or strings.
std::optional<HostTensor> list_attribute(Call& call, const ListNames& names);
// The same for attributes that hold one value, as rank 0.
std::optional<HostTensor> single_attribute(Call& call, const ListNames& names);

// Each element as text that is the same exactly for equal values, NaN included: a key for lookups.
std::vector<std::string> lookup_keys(const HostTensor& x);

}  // namespace parity
