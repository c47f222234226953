#include "hunt/witnesses.h"

#include "bounds/bounds.h"
#include "cases/traits.h"
#include "generate/oracles.h"
#include "hunt/gross_error.h"
#include "hunt/near_ties.h"
#include "run/adapters.h"
#include "run/registry.h"
#include "triage/failure.h"
#include "triage/narrowing.h"

namespace parity {

using HostValues = std::vector<HostValue>;

// A backend's outputs, or why there are none.
struct Answer {
  std::optional<HostValues> values;
  Result failure;
};

namespace {

// The graph runs only as long as its 16-bit values are rounded, which decides a shape or an index.
struct NoBounds : std::exception {};

Answer answer_of(Backend& backend, const Cut& cut) {
  Answer answer;
  try {
    HostValues values = backend.prepare(cut.model)->run(cut.feeds).values;
    require(values.size() == cut.rules.outputs.size(), "the backend gave ", values.size(),
            " outputs, and the model has ", cut.rules.outputs.size());
    answer.values = std::move(values);
  } catch (const std::exception& error) {
    record_failure(error, answer.failure);
  }
  return answer;
}

}  // namespace

// One graph before the witnesses.
class Witnesses::Hearing {
 public:
  Hearing(const Witnesses& all, const Draft& draft)
      : all_(all), draft_(draft), cut_{{draft.drawn().model}, draft.feeds} {
    for (const std::string& name : draft.output_names()) cut_.rules.outputs.push_back({name});
    cut_.rules.accuracy = {.is_exact = only_moves_data(draft.model),
                           .share_of_size = kShareOfTypicalSize,
                           .is_computed = true};
    cut_.rules.storage = all.report_.info.storage;
    cut_.rules.precision = all.report_.precision;
  }

  Judgement run() && {
    own_ = answer_of(all_.backend_, cut_);
    const Verdict verdict = own_.values ? Verdict::Mismatch : own_.failure.verdict;
    // An optimiser that makes a model unsupported has a bug, and only its own kin can show that.
    bool is_unsupported = verdict == Verdict::Unsupported;
    if (is_unsupported && all_.backend_.optimizers().empty()) return {fate::kUnsupported};
    std::vector<std::pair<const Witness*, HostValues>> against;
    for (const Witness& witness : all_.witnesses_) {
      const Answer answer = ask(witness);
      if (is_unsupported && witness.backend) {
        if (!answer.values || !witness.is_kin) return {fate::kUnsupported};
        is_unsupported = false;
      }
      if (!answer.values) {
        is_refused_ |= casts_doubt(witness, answer.failure);
        continue;
      }
      if (own_.values) {
        const Comparison comparison = compare(*own_.values, *answer.values, cut_.rules.storage);
        if (comparison.matches() && witness.is_kin) continue;
        if (comparison.matches() && !against.empty()) return {fate::kSupported};
        if (comparison.matches())
          return {comparison.unverifiable.empty() ? fate::kPassed : fate::kUnverified};
      }
      if (is_narrowing(*answer.values)) return {fate::kNarrowing};
      for (const auto& [earlier, values] : against) {
        if (!compare(*answer.values, values, {}).values_match()) continue;
        if (is_refused_) return {fate::kRefused};
        return std::move(*this).convict({earlier->name, witness.name}, *answer.values);
      }
      against.emplace_back(&witness, *answer.values);
    }
    if (is_unsupported) return {fate::kUnsupported};
    if (is_refused_ && !own_.values) return {fate::kRefused};
    return {against.empty() ? fate::kUnverified : fate::kDisputed};
  }

 private:
  Answer ask(const Witness& witness) const {
    Answer answer{HostValues()};
    if (witness.backend) {
      answer = answer_of(*witness.backend, cut_);
    } else {
      for (const std::string& name : draft_.output_names())
        answer.values->push_back(draft_.values.at(name));
    }
    if (answer.values) std::ranges::transform(*answer.values, answer.values->begin(), in_own_types);
    return answer;
  }

  // A model that a witness refuses may be invalid in a way that no checker sees. And a backend may
  // crash only because it hands the model on to the runtime that the witness is.
  bool casts_doubt(const Witness& witness, const Result& failure) const {
    return failure.verdict == Verdict::Error ||
           (!own_.values && failure.verdict == own_.failure.verdict && !witness.is_kin);
  }

  Comparison compare(const HostValues& got, const HostValues& want, const StorageTypes& storage) {
    const auto with_rules = [&] {
      Rules rules = cut_.rules;
      rules.storage = storage;
      return compare_outputs(got, want, rules);
    };
    // What is exactly right needs no bounds.
    if (Comparison first = with_rules(); has_bounds_ || (first.matches() && first.worst_ratio == 0))
      return first;
    has_bounds_ = true;
    if (!needs_bounds(cut_.rules)) return with_rules();
    try {
      cut_.rules = with_bounds(cut_.rules,
                               compute_bounds(cut_.model, cut_.feeds, arithmetic_of(cut_.rules)));
    } catch (const Error&) {
      throw NoBounds();
    }
    return with_rules();
  }

  bool is_narrowing(const HostValues& want) const {
    if (!narrows_anything(cut_.rules.storage)) return false;
    static const std::unique_ptr<InterpretedBackend> cpu = start_cpu();
    return explain_by_narrowing(*cpu->interpret(cut_.model), cut_.feeds,
                                own_.values ? &*own_.values : nullptr, want, cut_.rules)
        .has_value();
  }

  Judgement convict(Names witnesses, const HostValues& want) && {
    Judgement found{fate::kFailed, own_.failure, cut_, own_.values, std::move(witnesses), true};
    found.cut.want = want;
    // Where the bounds are in place, no later comparison need compute them again.
    found.cut.rules.accuracy.is_computed = !has_bounds_;
    // A tie that falls the other way may change a shape, which a later node then refuses.
    if (!own_.values && own_.failure.verdict == Verdict::Error)
      found.is_gross = decided_by_near_ties(draft_).empty();
    if (!own_.values) return found;
    const Comparison comparison = compare(*own_.values, want, cut_.rules.storage);
    found.symptom.verdict = Verdict::Mismatch;
    found.symptom.cause = comparison.differences.front().cause;
    found.symptom.message = comparison.differences.front().message;
    found.is_gross = is_gross_error(draft_, *own_.values, found.cut);
    return found;
  }

  const Witnesses& all_;
  const Draft& draft_;
  Cut cut_;
  bool has_bounds_ = false;
  bool is_refused_ = false;
  Answer own_;
};

Witnesses::Witnesses(Backend& backend, const BackendReport& report,
                     const std::vector<WitnessChoice>& outside, Seconds timeout)
    : backend_(backend), report_(report) {
  witnesses_.push_back({"cpu", nullptr, !kernels_of(report.spec.spec).empty()});
  for (const auto& [spec, is_optional] : outside) {
    try {
      witnesses_.push_back(
          {spec.name, start_oracle(spec, timeout), runtime_of(spec) == runtime_of(report.spec)});
    } catch (const std::exception& error) {
      require<UsageError>(is_optional, "witness ", spec.name, " cannot start: ", error.what());
    }
  }
}

Judgement Witnesses::judge(const Draft& draft) {
  try {
    return Hearing(*this, draft).run();
  } catch (const NoBounds&) {
    return {fate::kUnverified};
  }
}

std::string Witnesses::describe(const std::string& witness) const {
  const Witness& found = *std::ranges::find(witnesses_, witness, &Witness::name);
  if (!found.backend) return "onnx-parity's own cpu backend";
  const DeviceInfo device = found.backend->info().device;
  return str(witness, " (", device.name, ", ", device.driver, ")");
}

}  // namespace parity
