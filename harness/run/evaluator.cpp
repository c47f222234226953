#include "run/evaluator.h"

#include <algorithm>

#include "cases/facts.h"
#include "cases/traits.h"
#include "cpu/cpu.h"
#include "gradient/check.h"
#include "run/attempt.h"
#include "run/saved_outputs.h"
#include "run/vulkan_storage.h"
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

ModelFacts facts_if_readable(const CaseRef& ref) {
  try {
    return facts_of(*load_model(ref).proto);
  } catch (const Error&) {
    return {};
  }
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

Evaluator::Evaluator(const Plan& plan) : plan_(plan), reference_(plan.reference) {
  set_cpu_threads(plan.threads_per_job);
  for (const BackendUnderTest& backend : plan.backends) {
    try {
      start(backend.spec, backend.precision);
    } catch (const std::exception& error) {
      fail<UsageError>("backend ", backend.spec.name, " cannot start: ", error.what());
    }
  }
}

void Evaluator::start(const BackendSpec& spec, std::optional<WorkingPrecision> precision) {
  // An outside runtime may not say which device it took, so it gets no software one to take.
  if (plan_.require_gpu && !is_built_in(spec.spec)) hide_software_gpus();
  std::unique_ptr<Backend> backend = plan_.start(spec);
  const BackendInfo info = backend->info();
  require(!plan_.require_gpu || !info.device.emulates_gpu, "--require-gpu is set, and ",
          info.device.name, " is a software device");
  reports_.push_back(
      {.spec = spec, .info = info, .precision = precision.value_or(backend->precision())});
  backends_.push_back(std::move(backend));
}

size_t Evaluator::fallback_reference() {
  if (backends_.size() == plan_.backends.size())
    start(plan_.fallback_reference.value(), std::nullopt);
  return plan_.backends.size();
}

// An override comes first, then the command line, and then the case's own choice.
Rules Evaluator::rules_for(size_t backend, const Case& test, Result& blank) const {
  const BackendReport& own = reports_[backend];
  Rules rules{test.outputs, test.accuracy, own.info.storage, plan_.strict_dtypes, own.precision};
  if (test.is_bare()) {
    rules.reference_storage = reports_[reference_].info.storage;
    rules.reference_precision = reports_[reference_].precision;
  }
  Accuracy& accuracy = rules.accuracy;
  accuracy.is_computed = plan_.computes_tolerance.value_or(accuracy.is_computed);
  if (backend < plan_.backends.size())
    blank.tolerance = plan_.backends[backend].expectations.tolerance(blank, own.info.device.name);
  if (!blank.tolerance && plan_.fixed_tolerance)
    blank.tolerance = {*plan_.fixed_tolerance, "The command line sets it.", true};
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
  const BackendReport& own = reports_[backend];
  const BackendReport& theirs = reports_[reference_];
  // Nobody asked for one runtime to be held against itself, and a pass would claim too much.
  const bool is_unasked_twin = reference_ != plan_.reference && own.spec.spec == theirs.spec.spec &&
                               own.info.device.name == theirs.info.device.name &&
                               own.info.device.driver == theirs.info.device.driver;
  Attempt attempt(
      test, case_rules, std::move(blank), std::move(rules), reference,
      is_unasked_twin && backend != reference_ ? Kinship::SameCode : kinship_of(own, theirs));
  const std::unique_ptr<Backend> saved =
      is_saved_outputs(own.spec) ? saved_outputs_of(*ref_, test, own.spec, *backends_[backend])
                                 : nullptr;
  attempt.run(saved ? *saved : *backends_[backend], plan_.repeat);
  if (reference != nullptr) attempt.compare_with(*reference);
  return attempt;
}

// Only the interpreter can tell a broken model from a failed run. Where it is the reference, the
// attempt has already asked it.
void Evaluator::blame_the_model_if_invalid(const Case& test, Attempt& attempt) const {
  Result& result = attempt.result;
  if (result.verdict != Verdict::Error || is_built_in(reports_[plan_.reference].spec.spec)) return;
  Result on_cpu;
  try {
    cpu_->prepare(test.model)->run(attempt.feeds());
  } catch (const std::exception& error) {
    record_failure(error, on_cpu);
    if (on_cpu.verdict == Verdict::Invalid) record_failure(error, result);
  }
}

std::vector<Cut> Evaluator::investigate(size_t backend, const Case& test, Attempt& attempt,
                                        const Attempt* reference, std::function<void()> on_part) {
  // Diagnosis runs the model on cpu in this process, which a hang or a crash there would end.
  const auto is_cpu = [&](size_t index) { return reports_[index].spec.spec == "cpu"; };
  const bool is_endless = reference != nullptr && reference != &attempt &&
                          reference->result.verdict == Verdict::Timeout;
  if (is_endless || (is_cpu(reference_) && is_lost(reference)) ||
      (is_cpu(backend) && is_lost(&attempt)))
    return {};
  const bool has_own_reference =
      reference != nullptr && backend != reference_ && !is_cpu(reference_);
  // Under triage the backends are in other processes, and cpu gains nothing from that.
  Backend& target = is_cpu(backend) ? *cpu_ : *backends_[backend];
  Rules rules = attempt.rules();
  if (has_own_reference) {
    rules.reference_storage = reports_[reference_].info.storage;
    rules.reference_precision = reports_[reference_].precision;
  }
  // Random ops can hide all of a model's outputs, and its nodes can still be checked.
  const bool is_hidden = test.is_bare() && attempt.result.doubt == Doubt::Random;
  const Depth depth = plan_.depth == Depth::Cause && is_hidden ? Depth::Nodes : plan_.depth;
  return diagnose({test.model, attempt.feeds(), attempt.got(), attempt.want(), rules, target, *cpu_,
                   has_own_reference ? backends_[reference_].get() : nullptr,
                   [&] { return attempt.bounds(); }, std::move(on_part)},
                  depth, attempt.result);
}

// One loaded case on a job's backends.
class Evaluator::JobRun {
 public:
  JobRun(Evaluator& evaluator, const Job& job, const Case& test, Result common,
         JobListener& listener)
      : evaluator_(evaluator),
        job_(job),
        test_(test),
        common_(std::move(common)),
        listener_(listener) {}

  void run() {
    const bool is_cpu_reference = kernels_of(plan_.backends[plan_.reference].spec.spec) == "cpu";
    if (job_.skips_reference && is_cpu_reference) case_rules_.avoid_cpu();
    if (!job_.skips_reference && job_.checks_parity) {
      reference_.emplace(start(plan_.reference, nullptr));
      reference_->compare_with(*reference_);
      if (is_cpu_reference && is_lost(&*reference_)) case_rules_.avoid_cpu();
      if (std::ranges::count(job_.backends, plan_.reference) > 0)
        finish(plan_.reference, *reference_);
    }
    for (const size_t backend : job_.backends) {
      if (backend == plan_.reference) continue;
      // Stored outputs give a verdict with no reference, and a built-in backend lacks what cpu
      // lacks.
      if (test_.is_bare() && !is_built_in(plan_.backends[backend].spec.spec)) fall_back(backend);
      Attempt own = start(backend, reference_ ? &*reference_ : nullptr);
      finish(backend, own);
    }
  }

 private:
  Result blank(size_t backend) const {
    Result result = common_;
    result.backend = evaluator_.reports_[backend].spec.name;
    return result;
  }

  Result unverified(size_t backend, Doubt doubt, std::string message) const {
    Result result = blank(backend);
    result.verdict = Verdict::Unverified;
    result.doubt = doubt;
    result.message = std::move(message);
    return result;
  }

  Attempt start(size_t backend, const Attempt* against) {
    listener_.on_start(backend, blank(backend));
    case_rules_.on_run = signs_of_life(
        listener_, backend,
        unverified(backend, Doubt::WideBounds, "the bounds on rounding could not be computed"));
    case_rules_.on_done = [this, backend] { listener_.on_start(backend, blank(backend)); };
    return evaluator_.attempt(backend, test_, case_rules_, blank(backend), against);
  }

  // Puts the fallback in the reference's place, once, if the reference cannot run the model.
  // Returns what to tell the user.
  std::string switch_reference() {
    if (!reference_ || reference_->result.verdict != Verdict::Unsupported ||
        !plan_.fallback_reference || std::exchange(has_switched_, true)) {
      return "";
    }
    const std::string lack =
        str(reference_->result.backend, " cannot run the model (", reference_->result.message, ")");
    try {
      evaluator_.reference_ = evaluator_.fallback_reference();
      return lack + ", so the reference is ONNX Runtime, with no optimisation";
    } catch (const std::exception& error) {
      return str(lack, ", and onnxruntime cannot take its place: ", error.what());
    }
  }

  // A crash or a hang here costs the result of `backend`.
  void fall_back(size_t backend) {
    const std::string news = switch_reference();
    if (!news.empty()) common_.warnings.push_back(news);
    if (evaluator_.reference_ == plan_.reference || !common_.reference.empty()) return;
    common_.reference = plan_.fallback_reference->name;
    case_rules_.on_run =
        signs_of_life(listener_, backend,
                      unverified(backend, Doubt::NoReference, "the reference crashed or hung"));
    case_rules_.on_done = [] {};
    case_rules_.on_run();
    const size_t fallback = evaluator_.reference_;
    reference_.emplace(evaluator_.attempt(fallback, test_, case_rules_, blank(fallback), nullptr));
  }

  void finish(size_t backend, Attempt& attempt) {
    listener_.on_verdict(backend, attempt.result);
    evaluator_.blame_the_model_if_invalid(test_, attempt);
    if (plan_.depth == Depth::Triage || attempt.result.verdict == Verdict::Mismatch) {
      if (const std::string news = switch_reference(); !news.empty())
        attempt.result.warnings.push_back(news);
    }
    case_rules_.on_run = signs_of_life(listener_, backend, attempt.result);
    case_rules_.on_done = [] {};
    listener_.on_cuts(evaluator_.investigate(
        backend, test_, attempt, reference_ ? &*reference_ : nullptr, case_rules_.on_run));
    name_the_cure(evaluator_.reports_[backend].spec, attempt.result);
    if (plan_.checks_gradients && attempt.result.ran_well()) {
      // This stands if the process does not survive the check.
      attempt.result.gradient = {Verdict::Mismatch, "the gradient check crashed or hung"};
      listener_.on_verdict(backend, attempt.result);
      if (!gradients_) gradients_.emplace(test_, *evaluator_.autodiff_cpu_);
      attempt.result.gradient = gradients_->judge(*evaluator_.backends_[backend]);
    }
    listener_.on_finish(backend, attempt.result);
  }

  Evaluator& evaluator_;
  const Plan& plan_ = evaluator_.plan_;
  const Job& job_;
  const Case& test_;
  Result common_;  // What the case alone says.
  JobListener& listener_;
  CaseRules case_rules_{test_};
  std::optional<Attempt> reference_;
  std::optional<GradientCheck> gradients_;
  bool has_switched_ = false;
};

void Evaluator::evaluate(const Job& job, JobListener& listener) {
  const CaseRef& ref = plan_.cases[job.case_index];
  Result common = blank_result(ref, "");
  ref_ = &ref;
  reference_ = plan_.reference;
  Case test;
  try {
    test = load_case(ref, plan_.inputs);
  } catch (const std::exception& error) {
    record_failure(error, common);
    if (common.verdict == Verdict::Error) common.verdict = Verdict::Invalid;
    if (common.verdict == Verdict::Unsupported) common.model = facts_if_readable(ref);
    for (const size_t backend : job.backends) {
      common.backend = plan_.backends[backend].spec.name;
      listener.on_finish(backend, common);
    }
    return;
  }
  common.warnings = test.warnings;
  common.node_count = node_count(*test.model.proto);
  common.model = facts_of(*test.model.proto);
  common.node = sole_node(*test.model.proto);
  JobRun(*this, job, test, std::move(common), listener).run();
}

}  // namespace parity
