#pragma once

#include <algorithm>
#include <type_traits>

#include "cpu/simd.h"

namespace parity::cpu {

// Packs `count` elements that lie `step` apart, and returns the end of them.
template <class T>
T* copy_elements(const T* from, int64_t step, T* to, int64_t count) {
  if constexpr (std::is_same_v<T, float>) {
    if (step >= 0 && step <= 2) {
      simd::copy(from, step, to, count);
      return to + count;
    }
  }
  if (step == 1) return std::copy_n(from, count, to);
  for (int64_t i = 0; i < count; ++i) to[i] = from[i * step];
  return to + count;
}

}  // namespace parity::cpu
