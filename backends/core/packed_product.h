#pragma once

#include <optional>

#include "core/primitives.h"

namespace parity {

// [rows, depth] weights of 4 bits, as their model holds them. Each stands for (code - zero point) *
// scale, and the low half of a byte comes first.
struct PackedMatrix {
  int64_t rows;
  int64_t depth;
  int64_t block;                          // A multiple of 32 that divides `depth`.
  HostTensor codes;                       // Bytes.
  HostTensor scales;                      // f32, one for each block.
  std::optional<HostTensor> zero_points;  // Packed too, in whole bytes a row. Without them, 8.
};

// What a set of primitives may also derive from, to unpack such weights in one step.
class PackedWeights {
 public:
  virtual ~PackedWeights() = default;
  // [rows, depth] in f32.
  virtual Array unpack(const PackedMatrix& b) = 0;
};

// And this, to spare an op from unpacking all its weights.
class PackedProducts {
 public:
  virtual ~PackedProducts() = default;
  // [m, depth] in f32, times the transpose of `b`.
  virtual Array multiply_packed(const Array& a, const PackedMatrix& b) = 0;
};

}  // namespace parity
