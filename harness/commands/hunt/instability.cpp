#include "commands/hunt/instability.h"

namespace parity {
namespace {

// A fault of one run in ten passes for a steady one once in a thousand.
constexpr int kConfirmations = 3;
// And it stays away from this many runs once in 800.
constexpr int kMostRepeats = 64;
constexpr int kMostPredecessors = 3;

}  // namespace

std::string Sequence::text() const {
  std::string own = runs > 1 ? str("run ", runs, " of this model") : "this model";
  if (before.empty()) return own;
  return str(own, " after ", before.size() == 1 ? "another one" : str(before.size(), " others"));
}

Rerunner::Rerunner(const Ruling& failure, Terms terms,
                   std::function<std::unique_ptr<Backend>()> start)
    : judge_(failure.part), terms_(std::move(terms)), start_(std::move(start)) {
  terms_.allows_rewrites = false;
}

bool Rerunner::fails_on(Backend& backend) {
  const Answer answer = answer_of(backend, judge_.subject());
  return !answer.values ||
         !judge_.decide(*answer.values, judge_.subject().wanted(), terms_).matches();
}

bool Rerunner::fails_after(const std::vector<Part>& before) {
  const std::unique_ptr<Backend> backend = start_();
  for (const Part& other : before) answer_of(*backend, other);
  return fails_on(*backend);
}

bool Rerunner::always_fails_after(const std::vector<Part>& before) {
  for (int time = 0; time < kConfirmations; ++time) {
    if (!fails_after(before)) return false;
  }
  return true;
}

bool Rerunner::is_steady() { return fails_after({}); }

Sequence Rerunner::find_sequence(const std::deque<Part>& history) {
  for (int back = 1; back <= std::min<int64_t>(kMostPredecessors, std::ssize(history)); ++back) {
    const Part& other = history[history.size() - back];
    if (always_fails_after({other})) return {Cause::LeakedState, {other}};
  }
  const std::unique_ptr<Backend> backend = start_();
  for (int run = 1; run <= kMostRepeats; ++run) {
    if (fails_on(*backend)) return {.runs = run};
  }
  std::vector<Part> before(history.begin(), history.end());
  if (before.empty() || !always_fails_after(before)) return {.before = before, .comes_back = false};
  for (int64_t length = std::ssize(before) / 2; length > 0; length /= 2) {
    for (int64_t start = 0; start + length <= std::ssize(before);) {
      std::vector<Part> fewer = before;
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
