#include "run/evaluator.h"

#include <algorithm>
#include <set>

#include "cases/traits.h"
#include "cpu/cpu.h"
#include "gradient/check.h"
#include "triage/diagnose.h"

namespace parity {
namespace {

using HostValues = std::vector<HostValue>;

std::string one_line(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return text;
}

void record_failure(const std::exception& error, Result& result) {
  result.verdict = Verdict::Error;
  result.message = one_line(error.what());
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) result.message = "out of memory";
  if (dynamic_cast<const Unsupported*>(&error) != nullptr) result.verdict = Verdict::Unsupported;
  if (dynamic_cast<const Invalid*>(&error) != nullptr) result.verdict = Verdict::Invalid;
  if (dynamic_cast<const Timeout*>(&error) != nullptr) result.verdict = Verdict::Timeout;
  if (const auto* crash = dynamic_cast<const Crash*>(&error)) record_crash(crash->death, result);
  if (const auto* own = dynamic_cast<const Error*>(&error); own != nullptr && own->node) {
    result.node = own->node;
  }
}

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

}  // namespace

// A case's runs on one backend.
struct Evaluator::Attempt {
  Result result;
  Rules rules;
  // For each data set, the last run's outputs and what they were held against.
  std::vector<std::optional<HostValues>> outputs;
  std::vector<const HostValues*> wanted;
  size_t failed_set = 0;

  bool values_pass() const {
    return result.verdict == Verdict::Pass || result.cause == Cause::StorageDtype;
  }

  // False once a value is wrong. A storage difference alone does not stop the search for one.
  bool judge(size_t set, const std::string& where) {
    const HostValues& got = *outputs[set];
    const Comparison comparison = compare_outputs(got, wanted[set] ? *wanted[set] : got, rules);
    if (wanted[set])
      result.error_ratio = std::max(result.error_ratio.value_or(0), comparison.worst_ratio);
    if (comparison.matches()) return true;
    result.verdict = Verdict::Mismatch;
    result.cause = comparison.differences.front().cause;
    result.message = where + comparison.differences.front().message;
    result.differences = comparison.differences;
    return comparison.values_match();
  }

  void run(Backend& backend, const Case& test, int repeat) {
    const std::unique_ptr<Session> session = backend.prepare(test.model);
    result.verdict = Verdict::Pass;
    for (int round = 1; round <= repeat; ++round) {
      for (size_t set = 0; set < test.data_sets.size(); ++set) {
        failed_set = set;
        outputs[set].reset();
        Outputs ran = session->run(test.data_sets[set].inputs);
        require(ran.values.size() == test.outputs.size(), "the backend gave ", ran.values.size(),
                " outputs, and the model has ", test.outputs.size());
        if (ran.trace) record_trace(*ran.trace, result);
        outputs[set] = std::move(ran.values);
        const std::string where = str(round > 1 ? str("run ", round, ": ") : "",
                                      outputs.size() > 1 ? test.data_sets[set].name + ": " : "");
        if (!judge(set, where)) return;
      }
    }
  }

  void compare_with(const Attempt& reference, const Case& test) {
    if (test.has_random_outputs()) return;
    for (size_t set = 0; set < outputs.size(); ++set) {
      if (!outputs[set] || !reference.outputs[set]) continue;
      result.parity = Parity::Agree;
      if (values_pass() && reference.values_pass()) return;
      const Comparison comparison = compare_outputs(*outputs[set], *reference.outputs[set], rules);
      if (comparison.values_match()) continue;
      result.parity = Parity::Differ;
      if (result.ran_well()) {
        result.message = str("it differs from ", reference.result.backend, " at ",
                             comparison.differences.front().message);
      }
      return;
    }
  }
};

Result blank_result(const CaseRef& ref, const std::string& backend) {
  return {.case_id = ref.id, .backend = backend, .path = ref.is_bundled ? "" : ref.path.string()};
}

void record_crash(const Death& death, Result& result) {
  result.verdict = Verdict::Crash;
  result.message = death.description;
  result.signal = death.signal;
  result.output = death.output;
}

Evaluator::Evaluator(const Plan& plan) : plan_(plan) {
  set_cpu_threads(plan.threads_per_job);
  for (const Entrant& entrant : plan.entrants) {
    try {
      backends_.push_back(plan.start(entrant.spec));
      const BackendInfo info = backends_.back()->info();
      require(!plan.require_gpu || !info.device.emulates_gpu, "--require-gpu is set, and ",
              info.device.name, " is a software device");
      reports_.push_back({entrant.spec, info});
    } catch (const std::exception& error) {
      fail<UsageError>("backend ", entrant.spec.name, " cannot start: ", error.what());
    }
  }
}

Evaluator::Attempt Evaluator::attempt(size_t backend, const Case& test, const Result& blank,
                                      const Attempt* reference) const {
  const BackendInfo& info = reports_[backend].info;
  Attempt attempt{blank, {test.outputs, test.accuracy, info.storage, plan_.strict_dtypes}};
  Result& result = attempt.result;
  result.tolerance =
      plan_.entrants[backend].expectations.tolerance(result.case_id, info.device.name);
  if (result.tolerance) attempt.rules.accuracy.custom = result.tolerance->tolerance;
  attempt.outputs.resize(test.data_sets.size());
  for (const DataSet& data : test.data_sets) {
    attempt.wanted.push_back(data.expected ? &*data.expected : nullptr);
  }

  const Clock::time_point start = Clock::now();
  try {
    attempt.run(*backends_[backend], test, plan_.repeat);
  } catch (const std::exception& error) {
    result.cause.reset();
    result.differences.clear();
    record_failure(error, result);
  }
  result.seconds = Seconds(Clock::now() - start).count();

  if (result.verdict == Verdict::Pass) {
    result.message = "every output matches";
    if (test.has_random_outputs()) {
      result.verdict = Verdict::Unverified;
      result.message = "random outputs are checked for shape and type alone";
    }
  }
  if (reference != nullptr) attempt.compare_with(*reference, test);
  if (result.ran_well()) result.node.reset();
  if (!result.placement && attempt.outputs.front()) {
    // An external backend cannot say which branches it took, and the reference may.
    const bool is_traced = reference != nullptr && reference->result.placement;
    for (OpUse use : is_traced ? reference->result.ops : ops_sure_to_run(*test.model.proto)) {
      use.placement.reset();
      result.ops.push_back(std::move(use));
    }
  }
  return attempt;
}

void Evaluator::investigate(const Case& test, Attempt& attempt) {
  const size_t set = attempt.failed_set;
  const auto& got = attempt.outputs[set];
  diagnose(
      {test, test.data_sets[set].inputs, got ? &*got : nullptr, attempt.wanted[set], attempt.rules},
      *cpu_, attempt.result);
}

void Evaluator::evaluate(const Job& job, JobListener& listener) {
  const CaseRef& ref = plan_.cases[job.case_index];
  Result common = blank_result(ref, "");
  const auto blank = [&](size_t backend) {
    common.backend = plan_.entrants[backend].spec.name;
    return common;
  };
  Case test;
  try {
    test = load_case(ref);
  } catch (const std::exception& error) {
    record_failure(error, common);
    if (common.verdict == Verdict::Error) common.verdict = Verdict::Invalid;
    for (const size_t backend : job.backends) listener.on_finish(backend, blank(backend));
    return;
  }
  common.node_count = node_count(*test.model.proto);
  common.node = sole_node(*test.model.proto);

  std::optional<GradientCheck> gradients;
  const auto finish = [&](size_t backend, Attempt& attempt) {
    const Verdict verdict = attempt.result.verdict;
    if (attempt.result.ran_well() || verdict == Verdict::Mismatch || verdict == Verdict::Error) {
      listener.on_verdict(backend, attempt.result);
      investigate(test, attempt);
    }
    if (plan_.checks_gradients && attempt.result.ran_well()) {
      // This stands if the process does not survive the check.
      attempt.result.gradient = {Verdict::Mismatch, "the gradient check crashed or hung"};
      listener.on_verdict(backend, attempt.result);
      if (!gradients) gradients.emplace(test, *autodiff_cpu_);
      attempt.result.gradient = gradients->judge(*backends_[backend]);
    }
    listener.on_finish(backend, attempt.result);
  };
  std::optional<Attempt> reference;
  if (!job.skips_reference) {
    listener.on_start(plan_.reference, blank(plan_.reference));
    reference = attempt(plan_.reference, test, blank(plan_.reference), nullptr);
    reference->compare_with(*reference, test);
    if (std::ranges::count(job.backends, plan_.reference) > 0) finish(plan_.reference, *reference);
  }
  for (const size_t backend : job.backends) {
    if (backend == plan_.reference) continue;
    listener.on_start(backend, blank(backend));
    Attempt own = attempt(backend, test, blank(backend), reference ? &*reference : nullptr);
    finish(backend, own);
  }
}

}  // namespace parity
