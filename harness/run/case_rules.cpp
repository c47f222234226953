#include "run/case_rules.h"

#include "bounds/random_elements.h"
#include "cases/randomness.h"
#include "external/process.h"

namespace parity {
namespace {

constexpr Seconds kBetweenCalls{0.05};

}  // namespace

const std::vector<OutputRule>& CaseRules::outputs(size_t set) {
  if (!test_.has_random_outputs()) return test_.outputs;
  const auto [entry, is_new] = outputs_.try_emplace(set);
  if (!is_new) return entry->second;
  entry->second = output_rules(test_.model, {test_.data_sets[set]});
  if (can_run_cpu_) {
    on_run();
    find_certain_elements(test_.model, test_.data_sets[set].inputs, entry->second);
    on_done();
  }
  return entry->second;
}

const ModelBounds* CaseRules::bounds(size_t set, const Rules& rules) {
  if (!needs_bounds(rules)) return nullptr;
  const bounds::Arithmetic arithmetic = arithmetic_of(rules);
  const ModelBounds* wide = find(set, {arithmetic.precision});
  return wide != nullptr && wide->has_float64 ? find(set, arithmetic) : wide;
}

const ModelBounds* CaseRules::find(size_t set, const bounds::Arithmetic& arithmetic) {
  const auto [entry, is_new] = bounds_.try_emplace({set, arithmetic});
  if (is_new) {
    const auto now_and_then = [&, due = Clock::time_point()]() mutable {
      if (Clock::now() < due) return;
      on_run();
      due = deadline_after(kBetweenCalls);
    };
    try {
      require(can_run_cpu_, "it crashed or hung");
      entry->second =
          compute_bounds(test_.model, test_.data_sets[set].inputs, arithmetic, now_and_then);
    } catch (const std::exception& error) {
      failure_ = error.what();
    }
    on_done();
  }
  return entry->second ? &*entry->second : nullptr;
}

}  // namespace parity
