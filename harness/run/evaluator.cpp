#include "run/evaluator.h"

#include <algorithm>

#include "cases/traits.h"
#include "cpu/cpu.h"
#include "gradient/check.h"
#include "run/attempt.h"
#include "triage/failure.h"

namespace parity {

Result blank_result(const CaseRef& ref, const std::string& backend) {
  return {.case_id = ref.id, .backend = backend, .path = ref.is_bundled ? "" : ref.path.string()};
}

Evaluator::Evaluator(const Plan& plan) : plan_(plan) {
  set_cpu_threads(plan.threads_per_job);
  for (const BackendUnderTest& backend : plan.backends) {
    try {
      backends_.push_back(plan.start(backend.spec));
      const BackendInfo info = backends_.back()->info();
      require(!plan.require_gpu || !info.device.emulates_gpu, "--require-gpu is set, and ",
              info.device.name, " is a software device");
      reports_.push_back({backend.spec, info});
    } catch (const std::exception& error) {
      fail<UsageError>("backend ", backend.spec.name, " cannot start: ", error.what());
    }
  }
}

Attempt Evaluator::attempt(size_t backend, const Case& test, Result blank,
                           const Attempt* reference) const {
  const BackendInfo& info = reports_[backend].info;
  Rules rules{test.outputs, test.accuracy, info.storage, plan_.strict_dtypes};
  blank.tolerance = plan_.backends[backend].expectations.tolerance(blank, info.device.name);
  if (blank.tolerance) {
    rules.accuracy.custom = blank.tolerance->tolerance;
    rules.accuracy.float64_relative.reset();
  } else if (test.accuracy.custom) {
    blank.tolerance = {*test.accuracy.custom, "The case's folder sets it."};
  }
  if (!blank.tolerance && test.accuracy.share_of_size > kShareOfTypicalSize) {
    blank.warnings.push_back(str("the model works in a 16-bit float, so errors up to ",
                                 100 * *test.accuracy.share_of_size, "% of an output's RMS pass"));
  }

  Attempt attempt(test, std::move(blank), std::move(rules), reference);
  attempt.run(*backends_[backend], plan_.repeat);
  if (reference != nullptr) attempt.compare_with(*reference);
  const BackendSpec& own = plan_.backends[backend].spec;
  const BackendSpec& judge = plan_.backends[plan_.reference].spec;
  if (test.is_bare() && attempt.result.verdict == Verdict::Pass && own.spec == judge.spec &&
      own.options == judge.options) {
    attempt.result.verdict = Verdict::Unverified;
    attempt.result.message =
        "a bare model has no expected outputs, and this backend is the reference under another "
        "name";
  }
  return attempt;
}

std::vector<Cut> Evaluator::investigate(size_t backend, const Case& test, Attempt& attempt,
                                        const Attempt* reference) {
  // Diagnosis runs the model on cpu in this process, which a hang or a crash there would end.
  const auto is_cpu = [&](size_t index) { return plan_.backends[index].spec.spec == "cpu"; };
  const auto is_lost = [](const Attempt* run) {
    return run != nullptr &&
           (run->result.verdict == Verdict::Timeout || run->result.verdict == Verdict::Crash);
  };
  const bool is_endless = reference != nullptr && reference != &attempt &&
                          reference->result.verdict == Verdict::Timeout;
  if (is_endless || (is_cpu(plan_.reference) && is_lost(reference)) ||
      (is_cpu(backend) && is_lost(&attempt)))
    return {};
  const bool has_own_reference =
      reference != nullptr && backend != plan_.reference && !is_cpu(plan_.reference);
  // Under triage the backends are in other processes, and cpu gains nothing from that.
  Backend& target = is_cpu(backend) ? *cpu_ : *backends_[backend];
  return diagnose({test.model, attempt.feeds(), attempt.got(), attempt.want(), attempt.rules(),
                   target, *cpu_, has_own_reference ? backends_[plan_.reference].get() : nullptr},
                  plan_.depth, attempt.result);
}

void Evaluator::evaluate(const Job& job, JobListener& listener) {
  const CaseRef& ref = plan_.cases[job.case_index];
  Result common = blank_result(ref, "");
  const auto blank = [&](size_t backend) {
    common.backend = plan_.backends[backend].spec.name;
    return common;
  };
  Case test;
  try {
    test = load_case(ref, plan_.inputs);
  } catch (const std::exception& error) {
    record_failure(error, common);
    if (common.verdict == Verdict::Error) common.verdict = Verdict::Invalid;
    for (const size_t backend : job.backends) listener.on_finish(backend, blank(backend));
    return;
  }
  common.node_count = node_count(*test.model.proto);
  common.node = sole_node(*test.model.proto);

  std::optional<GradientCheck> gradients;
  std::optional<Attempt> reference;
  const auto finish = [&](size_t backend, Attempt& attempt) {
    listener.on_verdict(backend, attempt.result);
    listener.on_cuts(investigate(backend, test, attempt, reference ? &*reference : nullptr));
    if (plan_.checks_gradients && attempt.result.ran_well()) {
      // This stands if the process does not survive the check.
      attempt.result.gradient = {Verdict::Mismatch, "the gradient check crashed or hung"};
      listener.on_verdict(backend, attempt.result);
      if (!gradients) gradients.emplace(test, *autodiff_cpu_);
      attempt.result.gradient = gradients->judge(*backends_[backend]);
    }
    listener.on_finish(backend, attempt.result);
  };
  if (!job.skips_reference) {
    listener.on_start(plan_.reference, blank(plan_.reference));
    reference.emplace(attempt(plan_.reference, test, blank(plan_.reference), nullptr));
    reference->compare_with(*reference);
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
