#include "run/evaluator.h"

#include <algorithm>

#include "cases/traits.h"
#include "cpu/cpu.h"
#include "gradient/check.h"
#include "run/attempt.h"
#include "triage/failure.h"

namespace parity {
namespace {

// Gives each of the harness's own runs the whole timeout. `standing` is the result if one of them
// crashes or hangs.
std::function<void()> signs_of_life(JobListener& listener, size_t backend, Result standing) {
  return [&listener, backend, standing = std::move(standing)] {
    listener.on_verdict(backend, standing);
  };
}

bool is_lost(const Attempt* run) {
  return run != nullptr &&
         (run->result.verdict == Verdict::Timeout || run->result.verdict == Verdict::Crash);
}

Kinship kinship_of(const BackendReport& backend, const BackendReport& reference) {
  if (backend.spec.spec == reference.spec.spec && backend.spec.options == reference.spec.options)
    return Kinship::Itself;
  const std::string kernels = kernels_of(backend.spec.spec);
  const bool is_same = !kernels.empty() && kernels == kernels_of(reference.spec.spec) &&
                       backend.info.device.name == reference.info.device.name &&
                       backend.info.device.driver == reference.info.device.driver &&
                       (is_built_in(kernels) || backend.spec.options == reference.spec.options);
  return is_same ? Kinship::SameCode : Kinship::Other;
}

}  // namespace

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
      reports_.push_back({.spec = backend.spec,
                          .info = info,
                          .precision = backend.precision.value_or(backends_.back()->precision())});
    } catch (const std::exception& error) {
      fail<UsageError>("backend ", backend.spec.name, " cannot start: ", error.what());
    }
  }
}

// An override comes first, then the command line, and then the case's own choice.
Rules Evaluator::rules_for(size_t backend, const Case& test, Result& blank) const {
  const BackendReport& own = reports_[backend];
  Rules rules{test.outputs, test.accuracy, own.info.storage, plan_.strict_dtypes, own.precision};
  if (test.is_bare()) {
    rules.reference_storage = reports_[plan_.reference].info.storage;
    rules.reference_precision = reports_[plan_.reference].precision;
  }
  Accuracy& accuracy = rules.accuracy;
  accuracy.is_computed = plan_.computes_tolerance.value_or(accuracy.is_computed);
  blank.tolerance = plan_.backends[backend].expectations.tolerance(blank, own.info.device.name);
  if (!blank.tolerance && plan_.fixed_tolerance)
    blank.tolerance = {*plan_.fixed_tolerance, kFromCommandLine};
  if (blank.tolerance) {
    accuracy = {.is_exact = accuracy.is_exact, .custom = blank.tolerance->tolerance};
  } else if (accuracy.is_computed) {
    accuracy.share_of_size = kShareOfTypicalSize;
  } else if (accuracy.custom) {
    blank.tolerance = {*accuracy.custom, "The case's folder sets it."};
  }
  return rules;
}

Attempt Evaluator::attempt(size_t backend, const Case& test, CaseRules& case_rules, Result blank,
                           const Attempt* reference) const {
  Rules rules = rules_for(backend, test, blank);
  Attempt attempt(test, case_rules, std::move(blank), std::move(rules), reference,
                  kinship_of(reports_[backend], reports_[plan_.reference]));
  attempt.run(*backends_[backend], plan_.repeat);
  if (reference != nullptr) attempt.compare_with(*reference);
  return attempt;
}

std::vector<Cut> Evaluator::investigate(size_t backend, const Case& test, Attempt& attempt,
                                        const Attempt* reference) {
  // Diagnosis runs the model on cpu in this process, which a hang or a crash there would end.
  const auto is_cpu = [&](size_t index) { return plan_.backends[index].spec.spec == "cpu"; };
  const bool is_endless = reference != nullptr && reference != &attempt &&
                          reference->result.verdict == Verdict::Timeout;
  if (is_endless || (is_cpu(plan_.reference) && is_lost(reference)) ||
      (is_cpu(backend) && is_lost(&attempt)))
    return {};
  const bool has_own_reference =
      reference != nullptr && backend != plan_.reference && !is_cpu(plan_.reference);
  // Under triage the backends are in other processes, and cpu gains nothing from that.
  Backend& target = is_cpu(backend) ? *cpu_ : *backends_[backend];
  Rules rules = attempt.rules();
  if (has_own_reference) {
    rules.reference_storage = reports_[plan_.reference].info.storage;
    rules.reference_precision = reports_[plan_.reference].precision;
  }
  return diagnose({test.model, attempt.feeds(), attempt.got(), attempt.want(), rules, target, *cpu_,
                   has_own_reference ? backends_[plan_.reference].get() : nullptr,
                   [&] { return attempt.bounds(); }},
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
  common.warnings = test.warnings;
  common.node_count = node_count(*test.model.proto);
  common.node = sole_node(*test.model.proto);

  const bool is_cpu_reference = kernels_of(plan_.backends[plan_.reference].spec.spec) == "cpu";
  CaseRules case_rules(test);
  if (job.skips_reference && is_cpu_reference) case_rules.avoid_cpu();
  const auto start = [&](size_t backend, const Attempt* against) {
    listener.on_start(backend, blank(backend));
    Result unjudged = blank(backend);
    unjudged.verdict = Verdict::Unverified;
    unjudged.doubt = Doubt::WideBounds;
    unjudged.message = "the bounds on rounding could not be computed";
    case_rules.on_run = signs_of_life(listener, backend, std::move(unjudged));
    case_rules.on_done = [&listener, backend, so_far = blank(backend)] {
      listener.on_start(backend, so_far);
    };
    return attempt(backend, test, case_rules, blank(backend), against);
  };

  std::optional<GradientCheck> gradients;
  std::optional<Attempt> reference;
  const auto finish = [&](size_t backend, Attempt& attempt) {
    listener.on_verdict(backend, attempt.result);
    case_rules.on_run = signs_of_life(listener, backend, attempt.result);
    case_rules.on_done = [] {};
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
  if (!job.skips_reference && job.checks_parity) {
    reference.emplace(start(plan_.reference, nullptr));
    reference->compare_with(*reference);
    if (is_cpu_reference && is_lost(&*reference)) case_rules.avoid_cpu();
    if (std::ranges::count(job.backends, plan_.reference) > 0) finish(plan_.reference, *reference);
  }
  for (const size_t backend : job.backends) {
    if (backend == plan_.reference) continue;
    Attempt own = start(backend, reference ? &*reference : nullptr);
    finish(backend, own);
  }
}

}  // namespace parity
