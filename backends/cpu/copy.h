#pragma once

#include <algorithm>
#include <type_traits>

#include "cpu/simd.h"

namespace parity::cpu {

// Packs `count` elements that lie `step` apart, and returns the end of them.
template <class T>
T* copy_elements(const T* from, int64_t step, T* to, int64_t count) {
  if constexpr (std::is_same_v<T, float>) {
    simd::copy(from, step, to, count);
  } else if (step == 1) {
    std::copy_n(from, count, to);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i] = from[i * step];
  }
  return to + count;
}

template <class T>
void copy_runs(const T* from, std::span<const simd::Run> runs, int64_t step, T* to) {
  if constexpr (std::is_same_v<T, float>) {
    simd::copy_runs(from, runs, step, to);
  } else {
    for (const simd::Run& run : runs) copy_elements(from + run.from, step, to + run.to, run.count);
  }
}

}  // namespace parity::cpu
