#include "conversion/output_judge.h"

#include "cases/randomness.h"
#include "cases/right_answers.h"
#include "cases/traits.h"
#include "conversion/rounding.h"
#include "run/non_finite.h"

namespace parity::conversion {

void set_mismatch(Cause cause, const std::string& message, Result& result) {
  if (!result.ran_well()) return;
  result.verdict = Verdict::Mismatch;
  result.cause = cause;
  result.doubt.reset();
  result.message = message;
}

void set_unverified(Doubt doubt, const std::string& message, Result& result) {
  // Random outputs fail no run, so they must not hide a doubt that does.
  if (result.verdict != Verdict::Pass && result.doubt != Doubt::Random) return;
  result.verdict = Verdict::Unverified;
  result.doubt = doubt;
  result.message = message;
}

std::vector<HostValue> ModelPair::paired(const std::vector<HostValue>& outputs,
                                         size_t PortPair::* position) const {
  std::vector<HostValue> values;
  for (const PortPair& port : ports.outputs) {
    require(port.*position < outputs.size(), "the backend gave too few outputs");
    values.push_back(outputs[port.*position]);
  }
  return values;
}

std::vector<HostValue> ModelPair::nearest_answer(size_t set, const std::vector<HostValue>& got,
                                                 const std::vector<HostValue>& want) const {
  const auto in_order_of_a = [&](const std::vector<HostValue>& values) {
    std::vector<HostValue> all(a.outputs.size());
    for (size_t i = 0; i < values.size(); ++i) all[ports.outputs[i].position_in_a] = values[i];
    return all;
  };
  return paired(nearest_right_answer(a.model, a.data_sets[set].inputs, in_order_of_a(got),
                                     in_order_of_a(want)),
                &PortPair::position_in_a);
}

Result OutputJudge::judge(size_t set, const std::vector<HostValue>& got,
                          const std::vector<HostValue>& of_a) {
  const std::vector<HostValue> want = pair_.nearest_answer(set, got, of_a);
  Result result{.verdict = Verdict::Pass};
  std::vector<size_t> bounded;
  for (size_t i = 0; i < want.size(); ++i) {
    const PortPair& port = pair_.ports.outputs[i];
    const bool is_random = pair_.a.outputs[port.position_in_a].knowable != Knowable::Everything;
    if (is_random)
      set_unverified(Doubt::Random, "random outputs are checked for shape and type alone", result);
    if (!is_finite_or_masked({want[i]}))
      set_unverified(Doubt::NonFinite,
                     "A's outputs are not finite: choose other inputs with --input", result);
    if (is_random || !hold_to_thresholds(port, got[i], want[i], result)) bounded.push_back(i);
  }
  if (!bounded.empty()) hold_to_bounds(set, bounded, got, want, result);
  return result;
}

bool OutputJudge::hold_to_thresholds(const PortPair& port, const HostValue& got,
                                     const HostValue& want, Result& result) const {
  if (pair_.thresholds.empty() || !are_comparable(got, want)) return false;
  const Closeness own = closeness(got, want, pair_.top_k);
  // Another shape, or a NaN, is past every threshold, and the plain comparison says it best.
  if (std::isinf(own.largest_error)) return false;
  bool has_threshold = false;
  for (const Threshold& threshold : pair_.thresholds) {
    const bool is_meant = threshold.name.empty() || threshold.is_named({port.in_a, port.in_b});
    if (!is_meant || !threshold.suits(want, own)) continue;
    has_threshold = true;
    result.error_ratio = std::max(result.error_ratio.value_or(0), threshold.error_ratio(own));
    if (const std::string miss = threshold.miss(own, pair_.top_k); !miss.empty())
      set_mismatch(Cause::Precision, str(port.in_b, ": ", miss), result);
  }
  return has_threshold;
}

void OutputJudge::hold_to_bounds(size_t set, const std::vector<size_t>& outputs,
                                 const std::vector<HostValue>& got,
                                 const std::vector<HostValue>& want, Result& result) {
  Rules rules{.precision = arithmetic_.precision};
  std::vector<HostValue> gots;
  std::vector<HostValue> wants;
  for (const size_t i : outputs) {
    const PortPair& port = pair_.ports.outputs[i];
    const Knowable knowable = pair_.a.outputs[port.position_in_a].knowable;
    const Closeness own = closeness(got[i], want[i]);
    if (own.is_exact() && are_comparable(got[i], want[i])) continue;
    // Bounds allow an overflow that B's types make, and here that is the fault to find.
    const bool is_past_bounds = std::isinf(own.largest_error) || knowable != Knowable::Everything;
    rules.outputs.push_back({port.in_b, knowable, is_past_bounds ? nullptr : bounds_of(set)[i]});
    result.is_computed |= rules.outputs.back().bounds != nullptr;
    gots.push_back(got[i]);
    wants.push_back(want[i]);
  }
  rules.accuracy.share_of_size = kShareOfTypicalSize;
  const Comparison comparison = compare_numbers(gots, wants, rules);
  result.error_ratio = std::max(result.error_ratio.value_or(0), comparison.worst_ratio);
  result.bits = comparison.bits;
  result.warnings = comparison.partly_checked;
  if (!lack_of_bounds_.empty()) {
    result.warnings.push_back(
        "a fixed rule stands in for computed bounds, since cpu cannot run the model: " +
        lack_of_bounds_);
    rules.accuracy.share_of_size = share_of_size_for(*pair_.b.proto, rules.precision);
    if (!comparison.matches() && compare_numbers(gots, wants, rules).matches())
      return set_unverified(Doubt::WideBounds,
                            "with no bounds, 16-bit rounding cannot be told from a fault", result);
  }
  if (!comparison.unverifiable.empty())
    set_unverified(Doubt::WideBounds, comparison.unverifiable.front(), result);
  if (comparison.matches() || !result.ran_well()) return;
  const Difference& first = comparison.differences.front();
  std::string message = first.message;
  // One element says little of a loss that is spread over all.
  const size_t i =
      std::ranges::find(rules.outputs, first.output, &OutputRule::name) - rules.outputs.begin();
  if (first.cause == Cause::Value && i < wants.size() && is_float(first.type.value())) {
    message = str(first.output, ": ", first.elements.value().wrong, " of ",
                  first.elements.value().count, " elements differ by more than rounding, at ",
                  sqnr_text(closeness(gots[i], wants[i]).sqnr));
  }
  set_mismatch(first.cause, message, result);
  result.differences = comparison.differences;
}

const std::vector<std::shared_ptr<const ValueBounds>>& OutputJudge::bounds_of(size_t set) {
  const auto [entry, is_new] = bounds_.try_emplace(set, pair_.ports.outputs.size());
  if (!is_new) return entry->second;
  try {
    const ModelBounds of_a =
        converted_bounds(pair_.a.model, pair_.a.data_sets[set].inputs, arithmetic_);
    const bool needs_b = !is_lossy_ && pair_.b.proto != pair_.a.model.proto;
    const ModelBounds of_b =
        needs_b ? converted_bounds(pair_.b, pair_.feeds_of_b[set], arithmetic_) : ModelBounds();
    for (size_t i = 0; i < entry->second.size(); ++i) {
      const PortPair& port = pair_.ports.outputs[i];
      const auto& own = of_a.outputs[port.position_in_a];
      entry->second[i] = needs_b ? wider(*own, *of_b.outputs[port.position_in_b]) : own;
    }
  } catch (const Error& error) {
    lack_of_bounds_ = error.what();
  }
  return entry->second;
}

}  // namespace parity::conversion
