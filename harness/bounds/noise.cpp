#include "bounds/noise.h"

#include <vector>

namespace parity::bounds {
namespace {

// Each block reads a random part of one table, which is far cheaper than a draw for each element.
constexpr uint64_t kTableSize = 1 << 13;

// Sizes spread over this range have a mean square of about 1. Draws of one size would let two equal
// roundings cancel in every run.
constexpr double kLeastDraw = 0.25;
constexpr double kMostDraw = 1.6;

// SplitMix64's finaliser.
uint64_t scrambled(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

}  // namespace

const float* Noise::draws(int64_t position) const {
  static const std::vector<float> table = [] {
    std::vector<float> all(kTableSize + kBlock);
    for (size_t i = 0; i < all.size(); ++i) {
      const uint64_t bits = scrambled(i + 1);
      const double size =
          kLeastDraw + (kMostDraw - kLeastDraw) * static_cast<double>(bits >> 11) * 0x1p-53;
      all[i] = static_cast<float>(bits % 2 == 0 ? size : -size);
    }
    return all;
  }();
  const uint64_t call = scrambled(scrambled(level_.seed + 1) + calls_);
  return &table[scrambled(call + position) % kTableSize];
}

}  // namespace parity::bounds
