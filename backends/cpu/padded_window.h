#pragma once

#include <optional>

#include "cpu/taps.h"

namespace parity::cpu {

// A window over a padded copy of each channel, in which the positions of each stride lie together.
// There every tap is at a fixed distance from its window's position, and each row of positions is
// consecutive.
struct PaddedWindow {
  // Empty where most of the copy would go unused.
  static std::optional<PaddedWindow> of(const Window& window);

  int64_t size() const { return copy.count * copy.positions; }
  // From the first position to the last, with the gaps between the rows.
  int64_t span() const { return rows.back().from + rows.back().count; }

  // Takes the positions out of a line of span() results.
  template <class T>
  void pick(const T* line, T* out) const {
    copy_runs(line, rows, 1, out);
  }

  Taps copy;
  Ints taps;
  std::vector<simd::Run> rows;  // Of positions, from the line to the output.
};

}  // namespace parity::cpu
