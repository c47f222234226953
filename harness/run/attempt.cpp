#include "run/attempt.h"

#include <algorithm>
#include <set>

#include "cases/randomness.h"
#include "cases/signature.h"
#include "cases/traits.h"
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

bool all_finite(const Attempt::HostValues& values) {
  return is_finite(HostValue::of_sequence(values));
}

bool matches_where_finite(const HostValue& got, const HostValue& want, const Accuracy& accuracy) {
  const auto matches = [&](const HostTensor& x, const HostTensor& wanted) {
    const std::vector<bool> wrong = wrong_elements(x, wanted, accuracy);
    for (int64_t i = 0; i < wanted.size(); ++i) {
      if (wrong[i] && (!is_float(wanted.type()) || std::isfinite(wanted.at(i).as<double>())))
        return false;
    }
    return true;
  };
  return has_same_form(got, want) && all_tensor_pairs(got, want, matches);
}

}  // namespace

Attempt::Attempt(const Case& test, Result blank, Rules rules, const Attempt* reference)
    : result(std::move(blank)),
      test_(test),
      rules_(std::move(rules)),
      reference_(reference),
      outputs_(test.data_sets.size()) {}

const Attempt::HostValues* Attempt::want() const {
  if (const auto& expected = test_.data_sets[current_].expected) return &*expected;
  const bool has_stand_in = reference_ != nullptr && reference_->values_pass();
  return has_stand_in ? &*reference_->outputs_[current_] : nullptr;
}

bool Attempt::values_pass() const {
  return result.ran_well() || result.cause == Cause::StorageDtype;
}

void Attempt::run(Backend& backend, int repeat) {
  const Clock::time_point start = Clock::now();
  try {
    run_all(*backend.prepare(test_.model), repeat);
    if (result.verdict == Verdict::Pass) check_output_types(test_);
  } catch (const std::exception& error) {
    result.cause.reset();
    result.differences.clear();
    record_failure(error, result);
  }
  result.seconds = Seconds(Clock::now() - start).count();
  // Only the interpreter can tell a broken model from a failed run.
  if (result.verdict == Verdict::Error && reference_ != nullptr &&
      reference_->result.verdict == Verdict::Invalid) {
    result.verdict = Verdict::Invalid;
    result.message = reference_->result.message;
  }
  if (result.verdict == Verdict::Pass) {
    result.node.reset();
    result.message = why_unverified();
    if (!result.message.empty()) result.verdict = Verdict::Unverified;
    if (result.message.empty()) result.message = "every output matches";
  }
  credit_ops();
}

void Attempt::run_all(Session& session, int repeat) {
  result.verdict = Verdict::Pass;
  for (int round = 1; round <= repeat; ++round) {
    for (size_t set = 0; set < outputs_.size(); ++set) {
      current_ = set;
      outputs_[set].reset();
      // One data set may turn off a draw that another makes.
      if (test_.has_random_outputs())
        rules_.outputs = output_rules(test_.model, {test_.data_sets[set]});
      Outputs ran = session.run(feeds());
      require(ran.values.size() == test_.outputs.size(), "the backend gave ", ran.values.size(),
              " outputs, and the model has ", test_.outputs.size());
      if (ran.trace) record_trace(*ran.trace, result);
      outputs_[set] = std::move(ran.values);
      const std::string where = str(round > 1 ? str("run ", round, ": ") : "",
                                    outputs_.size() > 1 ? test_.data_sets[set].name + ": " : "");
      if (!judge(where)) return;
    }
  }
}

// False once a value is wrong. A storage difference alone does not stop the search for one.
bool Attempt::judge(const std::string& where) {
  // With nothing else to go by, this still checks the storage.
  const Comparison comparison =
      compare_outputs(*got(), want() != nullptr ? *want() : *got(), rules_);
  if (!comparison.values_match() && is_lost_in_non_finite()) {
    has_nothing_to_compare_ = true;
    return true;
  }
  if (want() != nullptr) {
    result.error_ratio = std::max(result.error_ratio.value_or(0), comparison.worst_ratio);
  }
  if (comparison.matches()) return true;
  result.verdict = Verdict::Mismatch;
  result.cause = comparison.differences.front().cause;
  result.message = where + comparison.differences.front().message;
  result.differences = comparison.differences;
  return comparison.values_match();
}

// Where made-up inputs overflow the reference, correct backends differ in how.
bool Attempt::is_lost_in_non_finite() const {
  return test_.is_bare() && want() != nullptr && !all_finite(*want()) &&
         matches_where_finite(HostValue::of_sequence(*got()), HostValue::of_sequence(*want()),
                              rules_.accuracy);
}

std::string Attempt::why_unverified() const {
  if (test_.has_random_outputs()) return "random outputs are checked for shape and type alone";
  if (!test_.is_bare()) return "";
  if (reference_ == nullptr)
    return "a bare model has no expected outputs, and no other backend's stand in";
  if (want() == nullptr) return "the reference cannot run the model: " + reference_->result.message;
  const auto& wants = reference_->outputs_;
  if (!std::ranges::all_of(wants, [](const auto& values) { return all_finite(*values); })) {
    return "the reference's outputs are not finite: choose other inputs with --input";
  }
  if (wants.size() > 1 &&
      compare_outputs(*wants[0], *wants[1], reference_->rules_).values_match()) {
    return "the reference's outputs are the same for two seeds, so a fault might not show in them";
  }
  return "";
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
  if (test_.has_random_outputs() || has_nothing_to_compare_) return;
  for (size_t set = 0; set < outputs_.size(); ++set) {
    if (!outputs_[set] || !reference.outputs_[set]) continue;
    result.parity = Parity::Agree;
    if (values_pass() && reference.values_pass()) return;
    const Comparison comparison = compare_outputs(*outputs_[set], *reference.outputs_[set], rules_);
    if (comparison.values_match()) continue;
    result.parity = Parity::Differ;
    if (result.ran_well()) {
      result.message = str("it differs from ", reference.result.backend, " at ",
                           comparison.differences.front().message);
    }
    return;
  }
}

}  // namespace parity
