#include "run/attempt.h"

#include <algorithm>
#include <set>

#include "cases/input_advice.h"
#include "cases/right_answers.h"
#include "cases/signature.h"
#include "cases/traits.h"
#include "compare/signed_zeros.h"
#include "report/error_size.h"
#include "run/non_finite.h"
#include "triage/failure.h"

namespace parity {
namespace {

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

int64_t count_elements(const Attempt::HostValues& values) {
  int64_t count = 0;
  HostValue::of_sequence(values).for_each_tensor([&](const HostTensor& x) { count += x.size(); });
  return count;
}

bool is_small(const Comparison& comparison) {
  const auto is_small_difference = [](const Difference& difference) {
    return difference.cause == Cause::StorageDtype ||
           (difference.cause == Cause::Value && is_float(difference.type.value()));
  };
  return std::ranges::all_of(comparison.differences, is_small_difference) && comparison.bits &&
         comparison.bits->count >= kFewestTellingBits;
}

void warn_once(Result& result, const std::string& warning) {
  if (std::ranges::count(result.warnings, warning) == 0) result.warnings.push_back(warning);
}

}  // namespace

Attempt::Attempt(const Case& test, CaseRules& case_rules, Result blank, Rules rules,
                 const Attempt* reference, Kinship kinship)
    : result(std::move(blank)),
      test_(test),
      case_rules_(case_rules),
      rules_(std::move(rules)),
      reference_(reference),
      kinship_(kinship),
      outputs_(test.data_sets.size()) {}

Rules Attempt::rules_for(size_t set, Rules rules, bool is_computed) const {
  rules.outputs = case_rules_.outputs(set);
  const ModelBounds* found = is_computed ? case_rules_.bounds(set, rules) : nullptr;
  return found != nullptr ? with_bounds(std::move(rules), *found) : rules;
}

const Attempt::HostValues* Attempt::want() const {
  if (nearest_want_) return &*nearest_want_;
  if (const auto& expected = test_.data_sets[current_].expected) return &*expected;
  return has_stand_in() ? &*reference_->outputs_[current_] : nullptr;
}

bool Attempt::has_stand_in() const { return reference_ != nullptr && reference_->values_pass(); }

bool Attempt::values_pass() const {
  return result.ran_well() || result.cause == Cause::StorageDtype;
}

void Attempt::run(Backend& backend, int repeat) {
  const Clock::time_point start = Clock::now();
  bool is_prepared = false;
  try {
    const std::unique_ptr<Session> session = backend.prepare(test_.model);
    is_prepared = true;
    run_all(*session, repeat);
    session->release();
    if (result.verdict == Verdict::Pass) check_output_types(test_);
  } catch (const std::exception& error) {
    result.cause.reset();
    result.differences.clear();
    record_failure(error, result);
  }
  result.seconds += Seconds(Clock::now() - start).count();
  // Only the interpreter can tell a broken model from a failed run.
  if (result.verdict == Verdict::Error && reference_ != nullptr &&
      reference_->result.verdict == Verdict::Invalid) {
    result.verdict = Verdict::Invalid;
    result.message = reference_->result.message;
  }
  if (result.verdict == Verdict::Error && !has_stand_in()) {
    const std::string advice =
        advice_on_inputs(test_.model, test_.data_sets[current_], result.node);
    if (is_prepared && !advice.empty()) result.message += "; " + advice;
  }
  if (result.verdict == Verdict::Pass) {
    result.node.reset();
    result.message = "every output matches";
    // Exporters often declare stale shapes, and here the expected outputs say what is right.
    if (const std::string found = test_.is_bare() ? "" : contradiction(); !found.empty())
      result.warnings.push_back(found);
    if (const std::optional<Reservation> reservation = why_unverified()) {
      result.verdict = Verdict::Unverified;
      result.doubt = reservation->doubt;
      result.message = reservation->message;
    }
  }
  credit_ops();
}

void Attempt::run_all(Session& session, int repeat) {
  result.verdict = Verdict::Pass;
  for (int round = 1; round <= repeat && !wrong_set_; ++round) {
    // Later data sets run after a wrong one too, or a known failure would hide their faults.
    for (size_t set = 0; set < outputs_.size(); ++set) {
      current_ = set;
      outputs_[set].reset();
      nearest_want_.reset();
      Outputs ran = session.run(feeds());
      require(ran.values.size() == test_.outputs.size(), "the backend gave ", ran.values.size(),
              " outputs, and the model has ", test_.outputs.size());
      if (ran.trace) record_trace(*ran.trace, result);
      outputs_[set] = std::move(ran.values);
      turn_to(set);
      judge(str(round > 1 ? str("run ", round, ": ") : "",
                outputs_.size() > 1 ? test_.data_sets[set].name + ": " : ""));
    }
  }
  if (wrong_set_) turn_to(*wrong_set_);
}

void Attempt::turn_to(size_t set) {
  current_ = set;
  nearest_want_.reset();
  if (const auto& given = test_.data_sets[set].given_outputs; !given.empty()) {
    HostValues mixed = want() != nullptr ? *want() : *got();
    for (const auto& [position, value] : given) mixed[position] = value;
    nearest_want_ = std::move(mixed);
  }
  if (want() != nullptr)
    nearest_want_ = nearest_right_answer(test_.model, feeds(), *got(), *want());
  // The harness's own runs are no part of the backend's time.
  const Clock::time_point start = Clock::now();
  rules_ = rules_for(set, rules_, rules_.accuracy.is_computed && want() != nullptr);
  result.seconds -= Seconds(Clock::now() - start).count();
}

bool Attempt::is_far_worse(const Comparison& comparison) const {
  const auto size = error_size_of(comparison.differences, result.is_computed);
  const auto earlier = error_size_of(result);
  return size && earlier && size->wrong_outputs >= earlier->wrong_outputs && size->dwarfs(*earlier);
}

// The result tells of the first data set with a wrong value, unless a later one is far worse.
void Attempt::judge(const std::string& where) {
  has_random_outputs_ |= std::ranges::any_of(
      rules_.outputs, [](const OutputRule& rule) { return rule.knowable != Knowable::Everything; });
  // With nothing else to go by, this still checks the storage.
  const Comparison comparison =
      compare_outputs(*got(), want() != nullptr ? *want() : *got(), rules_);
  result.is_computed = std::ranges::any_of(
      rules_.outputs, [](const OutputRule& rule) { return rule.bounds != nullptr; });
  const bool lacks_bounds = rules_.accuracy.is_computed && want() != nullptr &&
                            needs_bounds(rules_) && !result.is_computed;
  if (lacks_bounds) {
    warn_once(result,
              "a fixed rule stands in for computed bounds, since cpu cannot run the model: " +
                  case_rules_.failure());
  }
  if (!comparison.values_match() && is_lost_in_non_finite()) {
    differs_where_not_finite_ = true;
    return;
  }
  if (!comparison.values_match() && lacks_bounds && may_be_narrow_rounding()) {
    wide_bounds_ = str(where, "with no bounds, 16-bit rounding cannot be told from a fault: ",
                       comparison.differences.front().message);
    return;
  }
  if (want() != nullptr) {
    result.error_ratio = std::max(result.error_ratio.value_or(0), comparison.worst_ratio);
    result.bits = fewer(result.bits, comparison.bits);
  }
  for (const std::string& part : comparison.partly_checked) warn_once(result, where + part);
  if (want() != nullptr && comparison.values_match()) {
    for (const std::string& zeros : zeros_of_other_sign(*got(), *want(), rules_))
      warn_once(result, where + zeros);
  }
  if (wide_bounds_.empty() && !comparison.unverifiable.empty())
    wide_bounds_ = where + comparison.unverifiable.front();
  if (comparison.matches() || (wrong_set_ && !is_far_worse(comparison))) return;
  result.verdict = Verdict::Mismatch;
  result.cause = comparison.differences.front().cause;
  result.message = where + comparison.differences.front().message;
  result.differences = comparison.differences;
  if (!comparison.values_match()) wrong_set_ = current_;
}

// Where made-up inputs overflow the reference, correct backends differ in how.
bool Attempt::is_lost_in_non_finite() const {
  if (!test_.is_bare() || want() == nullptr || all_finite(*want())) return false;
  for (size_t i = 0; i < want()->size(); ++i) {
    if (!matches_where_finite(got()->at(i), want()->at(i), rules_.outputs[i], rules_.accuracy))
      return false;
  }
  return true;
}

bool Attempt::may_be_narrow_rounding() const {
  Rules lenient = rules_;
  lenient.accuracy.share_of_size =
      share_of_size_for(*test_.model.proto, arithmetic_of(rules_).precision);
  return compare_outputs(*got(), *want(), lenient).values_match();
}

std::string Attempt::contradiction() const {
  for (const std::optional<HostValues>& values : outputs_) {
    if (std::string found = contradiction_in(*values, test_.model); !found.empty()) return found;
  }
  return "";
}

std::optional<Attempt::Reservation> Attempt::why_reference_is_no_help() const {
  const std::string bare = test_.data_sets[current_].given_outputs.empty()
                               ? "a bare model has no expected outputs, and "
                               : "the given outputs match, nothing is expected of the others, and ";
  if (kinship_ == Kinship::Itself)
    return {{Doubt::IsReference, bare + "this backend is the reference"}};
  if (reference_ == nullptr) return {{Doubt::NoReference, bare + "the reference crashed or hung"}};
  if (!has_stand_in()) {
    return {
        {Doubt::NoReference, str("the reference cannot run the model: ", reference_->result.message,
                                 "; choose another with --reference")}};
  }
  if (kinship_ == Kinship::SameCode) {
    return {
        {Doubt::SameCode, str(bare, "this backend runs the same code as the reference, ",
                              reference_->result.backend, "; choose another with --reference")}};
  }
  const auto is_sound = [](const auto& values) { return is_finite_or_masked(*values); };
  if (!differs_where_not_finite_ && std::ranges::all_of(reference_->outputs_, is_sound))
    return std::nullopt;
  return {
      {Doubt::NonFinite, str("the reference's outputs are not finite",
                             differs_where_not_finite_ ? ", and this backend's differ there" : "",
                             ": choose other inputs with --input")}};
}

std::optional<Attempt::Reservation> Attempt::why_unverified() const {
  if (const std::string found = test_.is_bare() ? contradiction() : ""; !found.empty())
    return {{Doubt::Contradiction, found}};
  if (auto reservation = test_.is_bare() ? why_reference_is_no_help() : std::nullopt)
    return reservation;
  if (!wide_bounds_.empty()) return {{Doubt::WideBounds, wide_bounds_}};
  if (has_random_outputs_)
    return {{Doubt::Random, "random outputs are checked for shape and type alone"}};
  if (!test_.is_bare()) return std::nullopt;
  const auto& wants = reference_->outputs_;
  if (std::ranges::all_of(wants, [](const auto& values) { return count_elements(*values) == 0; }))
    return {{Doubt::Insensitive, "the outputs are empty, so no value was compared"}};
  const auto is_as_first = [&](const auto& other) {
    return compare_outputs(*wants[0], *other, rules_).values_match();
  };
  if (wants.size() > 1 && std::all_of(wants.begin() + 1, wants.end(), is_as_first)) {
    return {
        {Doubt::Insensitive,
         "the reference's outputs are the same for two seeds, so a fault might not show in them"}};
  }
  return std::nullopt;
}

// An external backend cannot say which branches it took, nor a failed one which types it met. The
// reference may.
void Attempt::credit_ops() {
  const bool is_traced = reference_ != nullptr && reference_->result.placement;
  if (result.placement || (!outputs_.front() && !is_traced)) return;
  std::set<OpUse> ops;
  for (OpUse use : is_traced ? reference_->result.ops : ops_sure_to_run(*test_.model.proto)) {
    use.placement.reset();
    ops.insert(std::move(use));
  }
  result.ops.assign(ops.begin(), ops.end());
}

void Attempt::compare_with(const Attempt& reference) {
  if (has_random_outputs_ || differs_where_not_finite_ || !wide_bounds_.empty()) return;
  Rules pair = rules_;
  pair.reference_storage = reference.rules_.storage;
  pair.reference_precision = reference.rules_.precision;
  if (reference.result.tolerance && !result.tolerance) pair.accuracy = reference.rules_.accuracy;
  pair.accuracy.is_stored = false;
  for (size_t set = 0; set < outputs_.size(); ++set) {
    if (!outputs_[set] || !reference.outputs_[set]) continue;
    result.parity = Parity::Agree;
    if (&reference == this) return;
    const HostValues theirs = nearest_right_answer(test_.model, test_.data_sets[set].inputs,
                                                   *outputs_[set], *reference.outputs_[set]);
    const auto compare = [&](bool is_computed) {
      return compare_outputs(*outputs_[set], theirs, rules_for(set, pair, is_computed));
    };
    const Comparison comparison = compare(pair.accuracy.is_computed);
    if (comparison.values_match()) continue;
    // A backend that is right must not be blamed for rounding otherwise than the reference does.
    if (!pair.accuracy.is_computed && values_pass() && compare(true).values_match()) continue;
    result.parity = Parity::Differ;
    // A gross difference may as well mean that the case is wrong, so someone should look.
    result.is_reference_at_fault = !test_.is_bare() && result.verdict == Verdict::Pass &&
                                   !reference.values_pass() && is_small(comparison);
    if (result.verdict == Verdict::Pass) {
      result.message = str("it differs from ", reference.result.backend,
                           result.is_reference_at_fault ? ", which is less exact," : "", " at ",
                           comparison.differences.front().message);
    }
    return;
  }
}

}  // namespace parity
