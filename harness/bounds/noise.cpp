#include "bounds/noise.h"

#include <vector>

namespace parity::bounds {
namespace {

// Each block reads a random part of one table, which is far cheaper than a draw for each element.
constexpr uint64_t kSignTableSize = 1 << 13;

// SplitMix64's finaliser.
uint64_t scrambled(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

}  // namespace

const float* Noise::signs(int64_t position) const {
  static const std::vector<float> table = [] {
    std::vector<float> all(kSignTableSize + kBlock);
    for (size_t i = 0; i < all.size(); ++i) all[i] = scrambled(i + 1) % 2 == 0 ? 1 : -1;
    return all;
  }();
  const uint64_t call = scrambled(scrambled(level_.seed + 1) + calls_);
  return &table[scrambled(call + position) % kSignTableSize];
}

}  // namespace parity::bounds
