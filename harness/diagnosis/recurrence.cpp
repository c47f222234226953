#include "diagnosis/recurrence.h"

#include <numeric>

namespace parity {
namespace {

// A fault of one run in three passes for a steady one once in 6,000.
constexpr int kConfirmations = 8;
// One of one run in ten stays away from this many runs once in 800.
constexpr int kMostRepeats = 64;
constexpr size_t kMostPredecessors = 3;

}  // namespace

bool always(const std::function<bool()>& fails) {
  for (int time = 0; time < kConfirmations; ++time) {
    if (!fails()) return false;
  }
  return true;
}

Recurrence find_recurrence(const Sighting& seen) {
  const auto always_fails_after = [&](const std::vector<size_t>& before) {
    return always([&] { return seen.fails_after(before); });
  };
  // The first run sets up whatever a backend keeps, and the last few are the likeliest to spoil it.
  for (size_t other = 0; other < seen.history; ++other) {
    if ((other == 0 || other + kMostPredecessors >= seen.history) && always_fails_after({other}))
      return {Cause::LeakedState, {other}};
  }
  if (const std::optional<int> run = seen.first_failing_repeat(kMostRepeats)) return {.runs = *run};
  std::vector<size_t> before(seen.history);
  std::iota(before.begin(), before.end(), 0);
  if (before.empty() || !always_fails_after(before)) return {.before = before, .comes_back = false};
  for (int64_t length = std::ssize(before) / 2; length > 0; length /= 2) {
    for (int64_t start = 0; start + length <= std::ssize(before);) {
      std::vector<size_t> fewer = before;
      fewer.erase(fewer.begin() + start, fewer.begin() + start + length);
      if (always_fails_after(fewer)) {
        before = std::move(fewer);
      } else {
        start += length;
      }
    }
  }
  return {Cause::LeakedState, before};
}

}  // namespace parity
