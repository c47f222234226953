#pragma once

#include <algorithm>
#include <vector>

#include "core/primitives.h"
#include "cpu/copy.h"

namespace parity::cpu {

// Consecutive elements of one channel's [taps, positions] matrix that lie inside the input.
// They read along the input's last axis.
struct Run {
  int64_t column;
  int64_t input;
  int64_t count;
};

// What a window reads from one channel. Every channel reads alike.
struct Taps {
  explicit Taps(const Window& window);

  // Writes the channel's matrix, and returns its end.
  template <class T>
  T* unfold(const T* channel, T* columns, T outside) const {
    T* to = columns;
    for (const Run& run : runs) {
      to = std::fill_n(to, columns + run.column - to, outside);
      to = copy_elements(channel + run.input, step, to, run.count);
    }
    return std::fill_n(to, columns + count * positions - to, outside);
  }

  int64_t count;
  int64_t positions;
  int64_t input_size;
  int64_t step;  // Between the input elements of a run.
  std::vector<Run> runs;
};

}  // namespace parity::cpu
