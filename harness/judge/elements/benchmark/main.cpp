#include <sys/resource.h>

#include <chrono>
#include <iostream>

#include "judge/elements/elements.h"

namespace {

long peak_kibibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

}  // namespace

// Compares two 256 MiB tensors that differ within tolerance at every element. It prints the best
// time in seconds, and how many KiB that added to the peak memory.
int main() try {
  using namespace parity;
  using Clock = std::chrono::steady_clock;
  constexpr int64_t kCount = 64 << 20;
  const HostTensor want(DType::Float32, DType::Float32, {kCount});
  const HostTensor got(DType::Float32, DType::Float32, {kCount});
  for (int64_t i = 0; i < kCount; ++i) {
    want.elements<float>()[i] = static_cast<float>(i + 1);
    got.elements<float>()[i] = want.elements<float>()[i] * 1.00002F;
  }
  const long before = peak_kibibytes();
  auto best = std::chrono::duration<double>::max();
  for (int run = 0; run < 3; ++run) {
    const Clock::time_point start = Clock::now();
    require(compare_elements(got, want, Accuracy()).wrong == 0, "the tensors should match");
    best = std::min<std::chrono::duration<double>>(best, Clock::now() - start);
  }
  std::cout << best.count() << ' ' << peak_kibibytes() - before << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
