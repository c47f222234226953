#pragma once

#include <algorithm>
#include <vector>

#include "core/primitives.h"
#include "cpu/copy.h"

namespace parity::cpu {

// What a window reads from one channel. Every channel reads alike.
struct Taps {
  explicit Taps(const Window& window);

  // Writes the channel's matrix, and returns its end.
  template <class T>
  T* unfold(const T* channel, T* columns, T outside) const {
    T* const end = copy_elements(&outside, 0, columns, count * positions);
    copy_runs(channel, runs, step, columns);
    return end;
  }

  int64_t count;
  int64_t positions;
  int64_t input_size;
  int64_t step;  // Between the input elements of a run.
  // The parts of the [taps, positions] matrix that lie inside the input, along its last axis.
  std::vector<simd::Run> runs;
};

}  // namespace parity::cpu
