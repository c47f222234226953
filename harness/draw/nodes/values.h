#pragma once

#include "core/host_tensor.h"
#include "draw/nodes/random.h"

// Drawing shapes, and tensors to fill them.
namespace parity {

// Floats are multiples of 1/8 unless kFine is set. Their sums and products are then exact in any
// order, so cancellation raises no false alarm, and ties are common.
struct ValueRule {
  // Flags for `extras`.
  static constexpr int kFine = 1;        // Floats may use their whole mantissa.
  static constexpr int kNan = 2;         // NaN may appear.
  static constexpr int kInfinities = 4;  // So may the infinities, and -0.
  static constexpr int kEdges =
      8;  // So may the ends of an integer type, and of i32 and u32 within it.
  static constexpr int kWide = 16;     // Integers fill all but three bits of their type.
  static constexpr int kNonZero = 32;  // No number is zero, and no string is empty.
  static constexpr int kFar = 64;      // Floats may lie where exp() overflows or underflows.

  double low = -4;
  double high = 4;
  int extras = 0;

  ValueRule with(int more) const { return {low, high, extras | more}; }
};

inline constexpr int kNonFinite = ValueRule::kNan | ValueRule::kInfinities;
inline constexpr ValueRule kSmall{};
inline constexpr ValueRule kUnit{-1, 1};
inline constexpr ValueRule kPositive{0.5, 2};
inline constexpr ValueRule kOrdered{-4, 4, ValueRule::kInfinities | ValueRule::kEdges};
inline constexpr ValueRule kAnything{-100, 100, ValueRule::kFine | kNonFinite | ValueRule::kEdges};

// The range is cut down to what the type holds.
HostTensor draw_tensor(Random& random, DType type, const Shape& shape, const ValueRule& rule);

struct ShapeRule {
  int64_t min_rank = 0;
  int64_t max_rank = 4;
  bool may_be_empty = true;
  // One axis may have a size around the edge of a vector or a workgroup, or far more.
  bool may_be_long = true;

  bool allows(const Shape& shape) const;
};

inline constexpr ShapeRule kAnyShape{};
inline constexpr ShapeRule kWithAxis{1};
inline constexpr ShapeRule kFilled{1, 4, false};
inline constexpr ShapeRule kShort{1, 4, false, false};

int64_t draw_size(Random& random, const ShapeRule& rule = {});
Shape draw_shape(Random& random, const ShapeRule& rule);
// A shape that broadcasts to `full`.
Shape draw_broadcast(Random& random, const Shape& full);

}  // namespace parity
