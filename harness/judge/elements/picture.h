#pragma once

#include <optional>
#include <string>

#include "core/host_tensor.h"

namespace parity {

// Two versions of a tensor in a few hundred bytes: their distributions, and where they differ.
struct Picture {
  Shape shape;
  double low = 0;
  double high = 0;
  Ints want;  // Counts in equal bins from `low` to `high`.
  Ints got;
  int64_t want_non_finite = 0;
  int64_t got_non_finite = 0;
  double rms = 0;  // Of the wanted values.

  // The axes before `split` make the rows of a matrix, which is pooled into cells.
  int64_t split = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  // A character for each cell's largest error over `rms`: 0 for none, 1 up to 1e-7, and so on by
  // powers of ten to 9 for over 1, or x for one that is not finite. Empty where all are 0.
  std::string heat;
  // Where those would be too alike to show a pattern: the same with 1 to 9 in equal ratios from the
  // least to the largest error of a cell, which `fine_range` holds.
  std::string fine_heat;
  std::vector<double> fine_range;
};

// Empty unless both are numbers of one shape.
std::optional<Picture> picture_of(const HostTensor& got, const HostTensor& want,
                                  int64_t most_cells);

}  // namespace parity
