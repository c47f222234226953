#pragma once

#include "judge/bounds/bounds.h"
#include "judge/elements/drift.h"

// A node may let a backend round a factor to 8 bits, which is worth a percent of the product. Most
// backends do that in one well-known way, or not at all. A result that shows which can be held to
// it, far more closely than to any rounding that is allowed.
namespace parity {

// To the nearest of the levels that reach the largest size in each block.
Feeds with_rounded_factors(Feeds feeds, const std::map<std::string, CoarseFactor>& factors);

// Empty unless `got` follows `centre` much more closely than another rounding would.
std::optional<WholeTensor> compare_if_alike(const HostTensor& got, const HostTensor& centre,
                                            const DriftLimits& limits);

// How far `got` is from `rounded`, if it has that rounding's own error in it and more besides.
std::optional<Drift> excess_over_rounding(const HostTensor& got, const HostTensor& rounded,
                                          const HostTensor& truth, const DriftLimits& limits);

}  // namespace parity
