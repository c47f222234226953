#include "judge/bounds/noise.h"

#include <vector>
#include "judge/bounds/scrambled.h"
#include "judge/numbers.h"

namespace parity::bounds {
namespace {

// Each block reads a random part of one table, which is far cheaper than a draw for each element.
constexpr uint64_t kTableSize = 1 << 13;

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
