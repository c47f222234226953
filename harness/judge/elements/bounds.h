#pragma once

#include <map>
#include <vector>

#include <optional>
#include "core/value.h"

namespace parity {

// How far rounding alone can move a float tensor as a whole. Each is a share of its RMS.
struct DriftLimits {
  double rms = 0;
  double mean = 0;
  // Of the error against the true values, which is how much too small or too large they all are.
  double slope_down = 0;
  double slope_up = 0;
  // No limit: the RMS that rounding usually leaves once the slope is taken out.
  double scatter = 0;
  // The largest share of a limit that is for chance, which grows as the elements get fewer.
  double share_for_chance = 0;
};

// How far rounding alone can move each element of one tensor. "judge/bounds/bounds.h" works them
// out.
struct TensorBounds {
  Shape shape;
  // One for each element, or empty where none moves. Infinite where rounding decides whether the
  // element is finite at all, and NaN where nothing is known, so that the fixed rule applies.
  std::vector<double> reach;
  // The values between which an integer or a bool can flip, by position.
  std::map<int64_t, std::vector<double>> choices;
  // Beside `reach`: the floats that stand still until they cross a threshold, and then jump.
  std::vector<uint8_t> is_near_threshold;
  // Rounding decides the shape itself, as when it moves a score across a threshold.
  bool has_unstable_shape = false;
  // Smaller floats may be flushed to zero, so they are no signal that a bound could hide.
  double least_normal = 0;
  std::optional<DriftLimits> drift;

  double reach_at(int64_t position) const { return reach.empty() ? 0 : reach[position]; }
  bool can_flip(int64_t position, double from, double to) const;
};

using ValueBounds = BasicValue<TensorBounds>;

// The step of the last decimal, where every float was plainly written with a few decimals, as those
// copied from a printout are. Otherwise 0.
double decimal_step(const HostTensor& values);

// The elements whose bounds are so wide that a gross fault would pass there.
struct BlindSpots {
  int64_t count = 0;
  bool spoil_output = false;  // They are too many, or too weighty, for a pass to mean anything.
  // The average of the finite bounds, as a share of the typical element.
  double width = 0;
  bool is_wholly_lost = false;  // Most elements are blind, and not for lying near a threshold.
};
BlindSpots blind_spots(const TensorBounds& bounds, const HostTensor& want);

}  // namespace parity
