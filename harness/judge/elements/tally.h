#pragma once

#include <array>
#include <optional>

#include "judge/elements/chunks.h"
#include "judge/elements/elements.h"

namespace parity {

// How far a chunk's errors go, as multiples of their allowances.
struct Tally {
  double worst_ratio = 0;
  std::array<int64_t, kHistogramEdges.size()> above_edge{};
};

// Judges kChunkSize floats in vectors, with the arithmetic of Allowance::at().
// Empty where either side has a value that is not finite.
std::optional<Tally> tally_chunk(const float* got, const float* want, const Tolerance& tolerance);

}  // namespace parity
