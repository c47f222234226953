#include "diagnosis/harmless_exposure.h"

#include <deque>

namespace parity {
namespace {

// Sessions spent on finding which exposures change the program.
constexpr int kMostTieTrials = 8;

}  // namespace

std::optional<Exposure> harmless_exposure(Tracer& tracer, Exposure accepted,
                                          std::vector<Names> classes) {
  const auto ties = [&](const Exposure& exposure) {
    try {
      return tracer.trace(exposure);
    } catch (const Error&) {
      return false;
    }
  };
  if (!ties(accepted)) return std::nullopt;
  using Batch = std::vector<Names>;
  std::deque<Batch> waiting;
  const auto split = [&](Batch batch) {
    if (batch.size() == 1 && batch[0].size() > 1) {
      const auto middle = batch[0].begin() + std::ssize(batch[0]) / 2;
      batch = Batch{Names(batch[0].begin(), middle), Names(middle, batch[0].end())};
    }
    if (batch.size() < 2) return;
    const auto middle = batch.begin() + std::ssize(batch) / 2;
    waiting.emplace_back(batch.begin(), middle);
    waiting.emplace_back(middle, batch.end());
  };
  split(std::move(classes));
  for (int trial = 1; trial < kMostTieTrials && !waiting.empty(); ++trial, waiting.pop_front()) {
    Exposure more = accepted;
    for (const Names& names : waiting.front()) more.insert(names.begin(), names.end());
    if (ties(more)) {
      accepted = std::move(more);
    } else {
      split(waiting.front());
    }
  }
  return accepted;
}

}  // namespace parity
