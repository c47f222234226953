#include "autodiff/record.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "core/elementwise.h"

namespace parity::autodiff {
namespace {

// The gradients that have yet to be passed on. The deepest record comes first, because nothing can
// still add to it. Ties go by arrival and never by address, so that sums round alike on every run.
class Frontier {
 public:
  void add(const Record* record, const Tensor& gradient) {
    const int64_t arrival = arrivals_.try_emplace(record, std::ssize(arrivals_)).first->second;
    const auto [entry, is_new] = pending_.try_emplace({-record->depth, arrival}, record, gradient);
    if (!is_new) entry->second.gradient = entry->second.gradient + gradient;
  }

  bool empty() const { return pending_.empty(); }
  Seed take() { return std::move(pending_.extract(pending_.begin()).mapped()); }

 private:
  std::unordered_map<const Record*, int64_t> arrivals_;
  std::map<std::pair<int64_t, int64_t>, Seed> pending_;
};

}  // namespace

Record::Record(std::string rule, std::vector<std::shared_ptr<Record>> operands, Pullback pullback)
    : rule(std::move(rule)), operands(std::move(operands)), pullback(std::move(pullback)) {
  for (const auto& operand : this->operands) {
    if (operand) depth = std::max(depth, operand->depth + 1);
  }
}

// A long Loop leaves a chain that recursive destructors would follow off the end of the stack.
Record::~Record() {
  std::vector<std::shared_ptr<Record>> orphans = std::move(operands);
  while (!orphans.empty()) {
    const std::shared_ptr<Record> orphan = std::move(orphans.back());
    orphans.pop_back();
    if (orphan.use_count() == 1) std::ranges::move(orphan->operands, std::back_inserter(orphans));
  }
}

std::vector<std::optional<Tensor>> backpropagate(const std::vector<Seed>& seeds,
                                                 const std::vector<const Record*>& variables,
                                                 const GradientHook& hook) {
  std::vector<std::optional<Tensor>> gradients(variables.size());
  Frontier frontier;
  for (const Seed& seed : seeds) frontier.add(seed.record, seed.gradient);
  while (!frontier.empty()) {
    const auto [record, gradient] = frontier.take();
    for (size_t i = 0; i < variables.size(); ++i) {
      if (variables[i] == record) gradients[i] = gradient;
    }
    // A cut has no operands, and its pullback throws.
    if (record->operands.empty() && record->pullback) record->pullback(0, gradient);
    for (int i = 0; i < std::ssize(record->operands); ++i) {
      if (!record->operands[i]) continue;
      const Tensor share = record->pullback(i, gradient);
      frontier.add(record->operands[i].get(), hook ? hook(record->rule, i, share) : share);
    }
  }
  return gradients;
}

}  // namespace parity::autodiff
