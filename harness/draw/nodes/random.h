#pragma once

#include <algorithm>
#include <initializer_list>
#include <random>
#include <vector>

#include "core/shape.h"

namespace parity {

// Draws from the engine's raw bits, since the standard distributions differ between libraries.
class Random {
 public:
  // Each pair of numbers gives a stream of its own.
  Random(uint64_t seed, uint64_t stream) : engine_(std::mt19937_64(seed)() + stream) {}

  uint64_t bits() { return engine_(); }
  // Both ends are included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(bits() % static_cast<uint64_t>(high - low + 1));
  }
  double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  bool chance(double probability = 0.5) { return fraction() < probability; }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[bits() % choices.size()];
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }

  Ints list(int64_t count, int64_t low, int64_t high) {
    Ints values(count);
    for (int64_t& value : values) value = between(low, high);
    return values;
  }
  // `count` different numbers from 0 to limit - 1, in any order.
  Ints sample(int64_t limit, int64_t count) {
    Ints all = axis_range(0, limit);
    for (int64_t i = 0; i < count; ++i) std::swap(all[i], all[between(i, limit - 1)]);
    all.resize(count);
    return all;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace parity
