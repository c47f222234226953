#pragma once

#include <span>

#include "judge/bounds/grid.h"
#include "judge/elements/bounds.h"

namespace parity::bounds {

// What went into a tensor.
struct Ancestry {
  Arithmetic arithmetic;
  // A value that a measuring run moved to another level.
  bool follows_flip = false;
  bool has_function = false;
  bool has_product = false;
  bool has_coarse_factor = false;
  bool has_lost_terms = false;
  // The nodes that round floats and make no product: those that work in 16 bits, and the others.
  double narrow_roundoff = 0;  // Of the former, the sum of the squares of their unit roundoffs.
  int wide_steps = 0;
};

// How one noisy run moved a tensor's finite elements.
struct RunSums {
  bool has_shrunk_factors = false;
  double moves = 0;
  double squares = 0;
  double products = 0;  // With the silent values.

  void add(const RunSums& more) {
    moves += more.moves;
    squares += more.squares;
    products += more.products;
  }
};

// `deviations` are those of the elements, or empty where none moved. Gives nothing for zeros.
std::optional<DriftLimits> drift_limits(const HostTensor& silent,
                                        std::span<const double> deviations,
                                        std::span<const RunSums> runs, const Ancestry& ancestry);

// The share by which one step in this format may scale its whole result.
double leaning_of_step(DType format);

}  // namespace parity::bounds
