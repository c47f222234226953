#include "judge/elements/bits.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/float_format.h"
#include "judge/elements/chunks.h"

namespace parity {
namespace {

// It is prime, so that the sample does not keep to one column.
constexpr int64_t kSampleSize = 4093;
// A few errors cannot show a pattern.
constexpr int64_t kFewestSharing = 8;

}  // namespace

std::optional<CorrectBits> correct_bits(const HostTensor& got, const HostTensor& want) {
  if (!is_float(want.type())) return std::nullopt;
  struct Pair {
    double size;
    double error;
  };
  std::vector<Pair> sample;
  double largest = 0;
  const int64_t count = std::min(want.size(), kSampleSize);
  sample.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t position = i * want.size() / count;
    const double wanted = number_at(want, position);
    const double error = std::abs(number_at(got, position) - wanted);
    if (!std::isfinite(error) || (wanted == 0 && error == 0)) continue;
    sample.push_back({std::abs(wanted), error});
    largest = std::max(largest, std::abs(wanted));
  }
  if (largest == 0) return std::nullopt;

  double signal = 0;
  double noise = 0;
  for (const auto& [size, error] : sample) {
    signal += (size / largest) * (size / largest);
    noise += (error / largest) * (error / largest);
  }
  const double relative = std::sqrt(noise / signal);
  // The typical rounding error is under half of the largest, which would flatter it by a bit.
  const double most = float_format(want.type()).mantissa_bits + 1;
  const double bits = std::clamp(std::round(-std::log2(relative) - 1), 0.0, most);
  const auto sharing = std::ranges::count_if(
      sample, [&](const Pair& pair) { return 8 * pair.error >= relative * pair.size; });
  return CorrectBits{static_cast<int>(bits), want.type(),
                     4 * sharing > std::ssize(sample) && sharing >= kFewestSharing};
}

std::optional<CorrectBits> fewer(const std::optional<CorrectBits>& a,
                                 const std::optional<CorrectBits>& b) {
  return !a || (b && b->count < a->count) ? b : a;
}

}  // namespace parity
