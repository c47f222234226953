// The part of Attempt that runs the backend, and holds it against others.
#include "commands/run/attempt.h"

#include <algorithm>
#include <set>

#include "cases/input_advice.h"
#include "commands/run/fallback.h"
#include "execution/failure.h"
#include "model/traits.h"
#include "report/telling.h"

namespace parity {
namespace {

// Judging nodes holds several copies of a value. Under a fixed rule, a plain run spares that
// memory.
constexpr int64_t kLargestDiagnosedBytes = int64_t{64} << 20;

template <class T>
void merge_into(std::vector<T>& sorted, const std::vector<T>& more) {
  std::set<T> all(sorted.begin(), sorted.end());
  all.insert(more.begin(), more.end());
  sorted.assign(all.begin(), all.end());
}

void record_trace(const Trace& trace, Result& result) {
  const bool differs = result.placement && result.placement != trace.placement;
  result.placement = differs ? Placement::Assisted : trace.placement;
  merge_into(result.ops, trace.ops);
  merge_into(result.host_ops, trace.host_ops);
}

bool is_large(const HostValue& value) { return value.declared_bytes() > kLargestDiagnosedBytes; }

}  // namespace

Proceedings::Proceedings(const Case& loaded, Panel& witnesses, Depth how_deep)
    : test(loaded), panel(witnesses), depth(how_deep) {
  for (const DataSet& data : test.data_sets)
    judges.emplace_back(Part{test.model, data.inputs}, &access);
}

Attempt::Attempt(Proceedings& proceedings, const RunningBackend& running, Result blank, Terms terms,
                 Attempt* reference, Kinship kinship)
    : result(std::move(blank)),
      proceedings_(proceedings),
      bench_{.running = running,
             .terms = std::move(terms),
             .access = &proceedings.access,
             .on_session = [&proceedings] { proceedings.access.on_run(); }},
      reference_(reference),
      kinship_(kinship),
      judgements_(sets()) {
  if (bench_.terms.accuracy.is_computed) bench_.panel = &proceedings.panel;
  bench_.walk.helper = [this]() -> Backend& {
    const bool is_outside = reference_ != nullptr && !reference_->running().runs_our_ops();
    return *(is_outside ? reference_->running() : proceedings_.panel.outsider()).backend;
  };
}

Terms Attempt::terms_of(size_t set) const {
  Terms own = terms();
  own.padding = test_.data_sets[set].padding;
  return own;
}

const Attempt* Attempt::independent_reference() const {
  return kinship_ == Kinship::Other && has_stand_in() ? reference_ : nullptr;
}

std::vector<HostValues> Attempt::outputs() const {
  std::vector<HostValues> all;
  all.reserve(runs_.size());
  for (const ShippedRun& run : runs_) all.push_back(run.outputs);
  return all;
}

bool Attempt::values_pass() const {
  return result.ran_well() || result.cause == Cause::StorageDtype;
}

bool Attempt::has_stand_in() const {
  return reference_ != nullptr && reference_->runs_.size() == sets() &&
         (reference_->values_pass() || reference_->result.verdict == Verdict::Mismatch);
}

std::optional<HostValues> Attempt::want(size_t set) const {
  const DataSet& data = test_.data_sets[set];
  if (data.expected) return data.expected;
  std::optional<HostValues> values;
  if (has_stand_in()) values = reference_->runs_[set].outputs;
  if (!values && !data.given_outputs.empty() && set < runs_.size()) values = runs_[set].outputs;
  for (const auto& [position, value] : data.given_outputs) {
    if (values) values->at(position) = value;
  }
  return values;
}

void Attempt::run(Backend& backend) {
  const Clock::time_point start = Clock::now();
  bool is_prepared = false;
  try {
    const std::unique_ptr<Session> session = backend.prepare(test_.model);
    is_prepared = true;
    run_all(*session);
    session->release();
    result.verdict = Verdict::Pass;
  } catch (const std::exception& error) {
    record_failure(error, result);
  }
  result.seconds = Seconds(Clock::now() - start).count();
  if (result.verdict == Verdict::Error) explain_failure(is_prepared);
  credit_ops();
  if (result.node_places) place_ops(result);
}

void Attempt::run_all(Session& session) {
  const int count = test_.model.proto->graph().output_size();
  for (current_ = 0; current_ < sets(); ++current_) {
    Outputs ran = session.run(feeds());
    require(std::ssize(ran.values) == count, "the backend gave ", ran.values.size(),
            " outputs, and the model has ", count);
    if (ran.trace) record_trace(*ran.trace, result);
    if (ran.places) result.node_places = std::move(ran.places);
    merge_into(written_inputs_, ran.written_inputs);
    runs_.push_back(
        {feeds(), std::move(ran.values), std::move(ran.inner), test_.data_sets[current_].padding});
  }
  current_ = 0;
}

void Attempt::adopt(const std::vector<Answer>& answers) {
  result.verdict = Verdict::Pass;
  for (const auto& [values, failure, fell_back] : answers) {
    if (values) {
      const DataSet& data = test_.data_sets[runs_.size()];
      runs_.push_back({data.inputs, *values, {}, data.padding});
      continue;
    }
    std::tie(result.verdict, result.signal, result.output) =
        std::tie(failure.verdict, failure.signal, failure.output);
    retell(failure, result);
    if (failure.node) result.node = failure.node;
  }
}

void Attempt::explain_failure(bool is_prepared) {
  // Only the interpreter can tell a broken model from a failed run.
  if (reference_ != nullptr && reference_->result.verdict == Verdict::Invalid) {
    result.verdict = Verdict::Invalid;
    retell(reference_->result, result);
  } else if (is_prepared && !has_stand_in()) {
    const std::string advice =
        advice_on_inputs(test_.model, test_.data_sets[current_], result.node);
    add_to_do(advice, result);
  }
}

// An external backend cannot say which branches it took, nor a failed one which types it met. The
// reference may.
void Attempt::credit_ops() {
  const bool is_traced =
      reference_ != nullptr && reference_->result.placement && !reference_->result.node_places;
  if (result.placement || (runs_.empty() && !is_traced)) return;
  std::set<OpUse> ops;
  for (OpUse use : is_traced ? reference_->result.ops : ops_sure_to_run(*test_.model.proto)) {
    use.placement.reset();
    ops.insert(std::move(use));
  }
  result.ops.assign(ops.begin(), ops.end());
}

void Attempt::compare_with(const Attempt& reference) {
  const auto is_open = [](const std::optional<Judgement>& judgement) {
    return judgement && judgement->doubt() == Doubt::WideBounds;
  };
  const bool is_vouched = nodes_ && nodes_->vouches() && values_pass();
  if (std::ranges::any_of(proceedings_.judges, &Judge::has_random_outputs) ||
      (!is_vouched && std::ranges::any_of(judgements_, is_open)))
    return;
  Terms pair = terms();
  pair.reference = reference.running().side();
  if (reference.result.tolerance && !result.tolerance) pair.accuracy = reference.terms().accuracy;
  pair.accuracy.is_stored = pair.has_given_outputs = false;
  pair.trusts_equality = true;
  for (size_t set = 0; set < std::min(runs_.size(), reference.runs_.size()); ++set) {
    result.parity = Parity::Agree;
    // Two runs that are both right agree, however far rounding has taken them apart.
    if (&reference == this || (is_vouched && pair.accuracy.is_computed && reference.values_pass()))
      return;
    pair.padding = test_.data_sets[set].padding;
    const auto decide = [&](const Terms& own) {
      return proceedings_.judges[set].decide(runs_[set].outputs, reference.runs_[set].outputs, own);
    };
    const Judgement judgement = decide(pair);
    if (judgement.values_match()) continue;
    // A backend that is right must not be blamed for rounding otherwise than the reference does.
    if (!pair.accuracy.is_computed && values_pass() && decide(pair.computed()).values_match())
      continue;
    result.parity = Parity::Differ;
    // A gross difference may as well mean that the case is wrong, so someone should look.
    result.is_reference_at_fault = !test_.is_bare() && result.verdict == Verdict::Pass &&
                                   !reference.values_pass() && is_small(judgement);
    if (result.verdict == Verdict::Pass) {
      tell(str("it differs from ", reference.result.backend,
               result.is_reference_at_fault ? ", which is less exact," : "", " at ",
               sentence(judgement)),
           account_of(judgement.differences.front()), result);
      result.account.why = {"the wanted value is that of " + reference.result.backend};
    }
    return;
  }
}

std::vector<Repro> Attempt::investigate() {
  const HostValues* got = current_ < runs_.size() ? &runs_[current_].outputs : nullptr;
  const std::optional<HostValues> wanted = want(current_);
  bench_.terms.padding = test_.data_sets[current_].padding;
  const auto nodes = [&]() -> const NodeVerdict* {
    const bool spares_memory =
        !nodes_ && proceedings_.depth != Depth::Triage && !terms().accuracy.is_computed;
    if (!spares_memory || (std::ranges::none_of(feeds(), is_large, &Feed::value) &&
                           std::ranges::none_of(*got, is_large)))
      return &by_nodes();
    result.warnings.push_back(str("it has a value of over ", kLargestDiagnosedBytes >> 20,
                                  " MiB, so only triage looks at its nodes"));
    return nullptr;
  };
  return diagnose({proceedings_.judges[current_], got, wanted ? &*wanted : nullptr, bench_, nodes,
                   in_reference_},
                  proceedings_.depth, result);
}

}  // namespace parity
