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

// What an element may be off by: its tolerance, its bound, and the larger of its last place and
// `least`.
struct ChunkAllowance {
  Tolerance tolerance{0, 0};
  const double* reach = chunk_or_zeros(std::span<const double>(), 0);
  const FloatFormat* last_place_in = nullptr;
  double least = 0;
};

// Judges kChunkSize floats in vectors, with the arithmetic that judges them singly.
// Empty where a value is not finite, or a bound is not known.
std::optional<Tally> tally_chunk(const float* got, const float* want,
                                 const ChunkAllowance& allowance);

}  // namespace parity
