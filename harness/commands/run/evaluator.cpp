#include "commands/run/evaluator.h"

#include <algorithm>

#include "cases/seeded_inputs.h"
#include "commands/run/attempt.h"
#include "commands/run/attempt_candidate.h"
#include "commands/run/export_check.h"
#include "commands/run/fallback.h"
#include "commands/run/generation.h"
#include "commands/run/variations.h"
#include "cpu/cpu.h"
#include "execution/failure.h"
#include "execution/saved_outputs.h"
#include "execution/vulkan_storage.h"
#include "gradient/check.h"
#include "judge/non_finite.h"
#include "model/facts.h"
#include "model/traits.h"
#include "report/digest.h"
#include "report/telling.h"

namespace parity {
namespace {

// Each sign of life gives the harness's own work the whole timeout again.
constexpr Seconds kBetweenSignsOfLife{0.05};

bool is_lost(const Attempt& run) {
  return run.result.verdict == Verdict::Timeout || run.result.verdict == Verdict::Crash;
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

Evaluator::Evaluator(const Plan& plan) : plan_(plan) {
  set_cpu_threads(plan.threads_per_job);
  for (const auto& [spec, expectations, precision] : plan.backends) {
    try {
      // The reference is there to be on the CPU.
      const bool is_reference = running_.size() == plan.reference && plan.backends.size() > 1;
      if (plan.require_gpu) hide_software_gpus(spec);
      running_.push_back(start_running(spec, plan.start, precision));
      if (plan.require_gpu) require_gpu(spec, running_.back().report.info.device, is_reference);
    } catch (const std::exception& error) {
      fail<UsageError>("backend ", spec.name, " cannot start: ", error.what());
    }
  }
  reference_ = &running_[plan.reference];
}

std::vector<BackendReport> Evaluator::reports() const {
  std::vector<BackendReport> all;
  all.reserve(running_.size());
  for (const RunningBackend& own : running_) all.push_back(own.report);
  return all;
}

// One loaded case on a job's backends.
class Evaluator::JobRun {
 public:
  JobRun(Evaluator& evaluator, const Job& job, const Case& test, Explorer* explorer, Result common,
         JobListener& listener)
      : evaluator_(evaluator),
        job_(job),
        test_(test),
        explorer_(explorer),
        common_(std::move(common)),
        listener_(listener) {
    proceedings_.stand = [this](const Result& result) {
      standing_ = result;
      standing_.backend = plan_.backends[backend_].spec.name;
      next_sign_ = {};
    };
    proceedings_.access.on_run = [this] { give_sign_of_life(); };
  }

  void run() {
    const bool is_cpu_reference = kernels_of(plan_.backends[plan_.reference].spec.spec) == "cpu";
    if (job_.skips_reference && is_cpu_reference) proceedings_.access.is_safe = false;
    if (!job_.skips_reference && job_.checks_parity) {
      const bool is_reported = std::ranges::count(job_.backends, plan_.reference) > 0;
      reference_ = attempt(plan_.reference, nullptr, is_reported);
      reference_->compare_with(*reference_);
      if (is_cpu_reference && is_lost(*reference_)) proceedings_.access.is_safe = false;
      if (is_reported) finish(plan_.reference, *reference_);
    }
    for (const size_t backend : job_.backends) {
      if (backend == plan_.reference) continue;
      // Stored outputs give a verdict with no reference, and a built-in backend lacks what cpu
      // lacks.
      if (test_.is_bare() && !is_built_in(plan_.backends[backend].spec.spec)) fall_back(backend);
      finish(backend, *attempt(backend, reference_.get(), true));
    }
  }

  void give_sign_of_life() {
    if (Clock::now() < next_sign_) return;
    listener_.on_verdict(backend_, standing_);
    next_sign_ = deadline_after(kBetweenSignsOfLife);
  }

 private:
  // For work of the harness's own that follows at once.
  void stand_by(size_t backend, const Result& result) {
    backend_ = backend;
    proceedings_.stand(result);
    give_sign_of_life();
  }

  Result blank(const RunningBackend& running) const {
    Result result = common_;
    result.backend = running.report.spec.name;
    return result;
  }

  // An override comes first, then the command line, and then the case's own choice.
  Terms terms_for(const RunningBackend& own, const Expectations* known, Result& blank) const {
    Terms terms{.accuracy = test_.accuracy,
                .backend = own.side(),
                .strict_dtypes = plan_.strict_dtypes,
                .has_drawn_inputs = test_.is_bare(),
                .has_given_outputs = !test_.data_sets.front().given_outputs.empty(),
                .is_cpu = kernels_of(own.report.spec.spec) == "cpu"};
    if (test_.is_bare()) terms.reference = evaluator_.reference_->side();
    Accuracy& accuracy = terms.accuracy;
    accuracy.is_computed = plan_.computes_tolerance.value_or(accuracy.is_computed);
    if (known != nullptr) blank.tolerance = known->tolerance(blank, own.report.info.device.name);
    if (!blank.tolerance && plan_.fixed_tolerance)
      blank.tolerance = {*plan_.fixed_tolerance, "The command line sets it.", true};
    if (blank.tolerance) {
      accuracy = {.custom = blank.tolerance->tolerance, .is_stored = accuracy.is_stored};
    } else if (!accuracy.is_computed && accuracy.custom) {
      blank.tolerance = {*accuracy.custom, "The case's folder sets it."};
    }
    return terms;
  }

  Kinship kinship_to_reference(const RunningBackend& running) const {
    const BackendReport& own = running.report;
    const BackendReport& theirs = evaluator_.reference_->report;
    // Nobody asked for one runtime to be held against itself, and a pass would claim too much.
    const bool is_unasked_twin = evaluator_.reference_ != &evaluator_.running_[plan_.reference] &&
                                 &own != &theirs && own.spec.spec == theirs.spec.spec &&
                                 own.info.device.name == theirs.info.device.name &&
                                 own.info.device.driver == theirs.info.device.driver;
    return is_unasked_twin ? Kinship::SameCode : kinship_of(own, theirs);
  }

  std::unique_ptr<Attempt> attempt(size_t backend, Attempt* against, bool is_reported) {
    const RunningBackend& running = evaluator_.running_[backend];
    if (against == reference_.get() && reference_) evaluator_.reference_ = &reference_->running();
    Result result = blank(running);
    backend_ = backend;
    listener_.on_start(backend, result);
    Terms terms = terms_for(running, &plan_.backends[backend].expectations, result);
    auto own = std::make_unique<Attempt>(proceedings_, running, std::move(result), std::move(terms),
                                         against, kinship_to_reference(running));
    const BackendSpec& spec = running.report.spec;
    const std::unique_ptr<Backend> saved =
        is_saved_outputs(spec)
            ? saved_outputs_of(plan_.cases[job_.case_index], test_, spec, *running.backend)
            : nullptr;
    own->run(saved ? *saved : *running.backend);
    own->judge(is_reported);
    if (against != nullptr && own->result.verdict != Verdict::Invalid) {
      proceedings_.stand(own->result);
      own->compare_with(*against);
    }
    return own;
  }

  // A witness as the reference. A crash or a hang in it costs the result of `backend`.
  std::unique_ptr<Attempt> volunteer(const RunningBackend& witness, size_t backend) {
    Result lost = blank(evaluator_.running_[backend]);
    lost.verdict = Verdict::Pass;
    set_unverified(Doubt::NoReference, "the reference crashed or hung", lost);
    stand_by(backend, lost);
    evaluator_.reference_ = &witness;
    Result result = blank(witness);
    Terms terms = terms_for(witness, nullptr, result);
    auto own = std::make_unique<Attempt>(proceedings_, witness, std::move(result), std::move(terms),
                                         nullptr, Kinship::Itself);
    own->is_volunteer = true;
    own->run(*witness.backend);
    return own;
  }

  // Null unless the reference cannot run the model, and the panel can take its place. It says so
  // once.
  const RunningBackend* stand_in(std::vector<std::string>& warnings) {
    if (!reference_ || reference_->result.verdict != Verdict::Unsupported ||
        !plan_.may_replace_reference || std::exchange(has_sought_stand_in_, true)) {
      return nullptr;
    }
    const std::string lack =
        str(reference_->result.backend, " cannot run the model (", reference_->result.message, ")");
    try {
      evaluator_.reference_ = &evaluator_.panel_.outsider();
      warnings.push_back(lack + ", so the reference is ONNX Runtime, with no optimisation");
      return evaluator_.reference_;
    } catch (const std::exception& error) {
      warnings.push_back(str(lack, ", and onnxruntime cannot take its place: ", error.what()));
      return nullptr;
    }
  }

  void fall_back(size_t backend) {
    const RunningBackend* witness = stand_in(common_.warnings);
    if (witness == nullptr) return;
    common_.reference = witness->report.spec.name;
    reference_ = volunteer(*witness, backend);
  }

  bool is_reference_alone() const {
    const BackendReport& reference = evaluator_.running_[plan_.reference].report;
    return std::ranges::all_of(evaluator_.running_, [&](const RunningBackend& own) {
      return kinship_of(own.report, reference) == Kinship::Itself;
    });
  }

  // With no other backend in the run, no value of a bare model would be compared with anything.
  void hold_to_independent_reference(size_t backend, Attempt& own) {
    Panel& panel = evaluator_.panel_;
    Names excuses;
    for (size_t seat = 0; seat < panel.size(); ++seat) {
      const RunningBackend* witness =
          panel.is_kin(seat, plan_.backends[backend].spec) ? nullptr : panel.witness(seat);
      if (witness == nullptr) continue;
      const std::unique_ptr<Attempt> theirs = volunteer(*witness, backend);
      if (theirs->result.verdict != Verdict::Pass) {
        excuses.push_back(str("; ", theirs->result.backend, ": ", theirs->result.message));
        continue;
      }
      const std::unique_ptr<Attempt> again = attempt(backend, theirs.get(), true);
      again->result.reference = witness->report.spec.name;
      return conclude(backend, *again);
    }
    evaluator_.reference_ = &evaluator_.running_[plan_.reference];
    // Outputs that the user gave are an outside word too.
    if (!test_.accuracy.is_stored) {
      set_unverified(
          Doubt::NoReference,
          "a bare model has no expected outputs, and no independent reference can run it" +
              joined(excuses, ""),
          own.result);
    }
    conclude(backend, own);
  }

  void finish(size_t backend, Attempt& own) {
    const bool needs_other = own.result.doubt == Doubt::IsReference && is_reference_alone();
    needs_other ? hold_to_independent_reference(backend, own) : conclude(backend, own);
  }

  // Only the interpreter can tell a broken model from a failed run. Where it is the reference, the
  // attempt has already asked it.
  void blame_the_model_if_invalid(Attempt& own) const {
    if (own.result.verdict != Verdict::Error ||
        is_built_in(plan_.backends[plan_.reference].spec.spec))
      return;
    const Result on_cpu = answer_of(*evaluator_.cpu_, {test_.model, own.feeds()}).failure;
    if (on_cpu.verdict != Verdict::Invalid) return;
    own.result.verdict = Verdict::Invalid;
    retell(on_cpu, own.result);
    if (on_cpu.node) own.result.node = on_cpu.node;
  }

  // Diagnosis runs the model on cpu in this process, which a hang or a crash there would end.
  bool is_safe_to_diagnose(const Attempt& own) const {
    const auto has_lost_cpu = [](const Attempt& run) {
      return run.running().report.spec.spec == "cpu" && is_lost(run);
    };
    const bool is_endless =
        reference_ && reference_.get() != &own && reference_->result.verdict == Verdict::Timeout;
    return !is_endless && !has_lost_cpu(own) && !(reference_ && has_lost_cpu(*reference_));
  }

  // Returns the repros of a failure that other inputs brought on.
  std::optional<std::vector<Repro>> vary(size_t backend, Attempt& own) {
    Result& result = own.result;
    if (!result.ran_well() && result.verdict != Verdict::Mismatch) return std::nullopt;
    const FirstRuns first{test_, own.outputs(), own.current_set(), result.tracing.has_value()};
    const bool can_run = !is_saved_outputs(own.running().report.spec) &&
                         first.outputs.size() == test_.data_sets.size();
    const VariationChoices choices{
        .explorer = explorer_,
        .varies = can_run && explorer_ != nullptr && plan_.varies_inputs,
        // A fixed rule, and float64 that is held in f32, suit only values of a usual size.
        .allows_wild = own.terms().accuracy.is_computed &&
                       !proceedings_.judges.front().narrows_float64(own.terms()),
        .works_in_float16 = own.terms().backend.precision.work == WorkingPrecision::F16 ||
                            own.terms().reference.precision.work == WorkingPrecision::F16,
        .rounds = can_run ? plan_.repeat : 1};
    AttemptCandidate candidate(proceedings_, own, blank(own.running()),
                               [&](const Result& so_far) { listener_.on_start(backend, so_far); });
    const bool had_run_well = result.ran_well();
    try {
      if (choices.varies) candidate.before_own_work();
      try_variations(candidate, first, choices, result);
      const bool is_model = !fs::is_directory(plan_.cases[job_.case_index].path);
      if (can_run && explorer_ != nullptr && result.doubt != Doubt::IsReference)
        try_generation(candidate, first, {*explorer_, plan_.varies_inputs, {}, is_model}, result);
    } catch (const UsageError& error) {
      result.verdict = Verdict::Invalid;
      tell(error.what(), result);
    } catch (const std::exception& error) {
      set_unverified(Doubt::WideBounds, str("its other inputs could not be judged: ", error.what()),
                     result);
    }
    if (had_run_well && !result.ran_well() && result.parity && result.cause < Cause::WritesInput)
      result.parity = Parity::Differ;
    if (choices.varies && result.ran_well() && candidate.has_reference())
      tell_of_model(explorer_->explore(), result);
    return std::move(candidate.repros);
  }

  // A case folder tests backends, so what is wrong with its model fails nobody.
  void tell_of_model(const Exploration& found, Result& result) const {
    const bool is_model_under_test = !fs::is_directory(plan_.cases[job_.case_index].path);
    if (found.frozen_dim && is_model_under_test) {
      set_unverified(Doubt::FixedSize, *found.frozen_dim, result);
      if (result.lacks_comparison()) result.resolution.reset();
    } else if (found.frozen_dim && result.tried) {
      result.tried->notes.push_back(*found.frozen_dim);
    }
    if (!found.mixed_dim.empty() && is_model_under_test && test_.accuracy.is_stored) {
      warn_once(str("the model's rows along ", found.mixed_dim,
                    " change each other; give a batch of several rows to see whether your "
                    "framework's do"),
                result);
    }
  }

  void hold_to_source(Result& result) {
    const InputChoices& choices = plan_.inputs;
    if (explorer_ == nullptr || (!choices.inner_file && choices.extra_files.empty()) ||
        result.verdict == Verdict::Invalid)
      return;
    proceedings_.stand(result);
    if (!std::exchange(has_checked_export_, true))
      export_fault_ =
          check_export(test_, *explorer_, {[this]() -> Backend& { return evaluator_.helper(); }},
                       proceedings_.access);
    if (export_fault_) take_export_fault(*export_fault_, result);
  }

  // A case folder may test NaN or empty tensors on purpose. A user's model is meant to compute.
  static void doubt_hollow_outputs(Attempt& own) {
    if (!own.result.ran_well()) return;
    if (const auto reservation = why_hollow(own.outputs())) {
      set_unverified(reservation->doubt, sentence(reservation->reason), own.result);
      own.result.resolution.reset();
    }
  }

  void conclude(size_t backend, Attempt& own) {
    Result& result = own.result;
    stand_by(backend, result);
    blame_the_model_if_invalid(own);
    if (plan_.depth == Depth::Triage || result.verdict == Verdict::Mismatch)
      stand_in(result.warnings);
    std::optional<std::vector<Repro>> repros = vary(backend, own);
    stand_by(backend, result);
    const bool is_of_runs = result.cause >= Cause::Unrepeatable;
    if (!repros && !is_of_runs && is_safe_to_diagnose(own)) repros = own.investigate();
    if (repros) listener_.on_repros(*repros);
    mention_fallback(result);
    hold_to_source(result);
    const bool is_model = !fs::is_directory(plan_.cases[job_.case_index].path);
    if (is_model && result.has_fallen_back() && result.placement == Placement::Host &&
        !result.node_places->on_cpu.empty()) {
      set_unverified(Doubt::FellBack, "nothing ran on the device: " + fallback_text(result),
                     result);
      result.resolution.reset();
    }
    if (is_model && test_.accuracy.is_stored) doubt_hollow_outputs(own);
    name_the_cure(own.running().report.spec, result);
    if (plan_.checks_gradients && result.ran_well()) {
      result.gradient = {Verdict::Mismatch, "the gradient check crashed or hung"};
      stand_by(backend, result);
      if (!gradients_) gradients_.emplace(test_, *evaluator_.autodiff_cpu_);
      result.gradient = gradients_->judge(*own.running().backend);
    }
    listener_.on_finish(backend, result);
  }

  Evaluator& evaluator_;
  const Plan& plan_ = evaluator_.plan_;
  const Job& job_;
  const Case& test_;
  Explorer* explorer_;  // Null for a case whose inputs stay as they are.
  Result common_;       // What the case alone says.
  JobListener& listener_;
  Proceedings proceedings_{test_, evaluator_.panel_, plan_.depth};
  // The backend in hand, and its result if the process dies in the harness's own work.
  size_t backend_ = 0;
  Result standing_;
  Clock::time_point next_sign_;
  std::unique_ptr<Attempt> reference_;
  std::optional<GradientCheck> gradients_;
  std::optional<Result> export_fault_;
  bool has_checked_export_ = false;
  bool has_sought_stand_in_ = false;
};

Backend& Evaluator::helper() {
  const RunningBackend& reference = running_[plan_.reference];
  const bool can_run_nodes = !reference.runs_our_ops() && !is_saved_outputs(reference.report.spec);
  return *(can_run_nodes ? reference : panel_.outsider()).backend;
}

// The suites that test single ops choose their inputs with care, and are too many to run again.
bool Evaluator::is_worth_exploring(const CaseRef& ref, const Case& test, const Job& job) const {
  const bool has_lost_cpu =
      job.skips_reference && kernels_of(plan_.backends[plan_.reference].spec.spec) == "cpu";
  if (has_lost_cpu || plan_.depth == Depth::Verdict) return false;
  if (!fs::is_directory(ref.path) || plan_.inputs.steps.is_asked()) return true;
  return !ref.is_bundled && test.accuracy.is_computed &&
         (!sole_node(*test.model.proto) ||
          !dims_in(test.model.proto->graph(), test.data_sets.front()).empty());
}

void Evaluator::evaluate(const Job& job, JobListener& listener) {
  const CaseRef& ref = plan_.cases[job.case_index];
  Result common = blank_result(ref, "");
  reference_ = &running_[plan_.reference];
  Case test;
  std::optional<Explorer> explorer;
  std::function<void()> on_probe = [&] { listener.on_start(plan_.reference, common); };
  try {
    test = load_case(ref, plan_.inputs);
    if (is_worth_exploring(ref, test, job)) {
      explorer.emplace(test, plan_.inputs, WalkSetup{[this]() -> Backend& { return helper(); }},
                       [&] { on_probe(); });
    }
    for (const BackendUnderTest& backend : plan_.backends) {
      if (is_saved_outputs(backend.spec))
        adopt_exported_inputs(ref, plan_.inputs, backend.spec, test);
    }
  } catch (const std::exception& error) {
    record_failure(error, common);
    if (common.verdict == Verdict::Error && dynamic_cast<const std::bad_alloc*>(&error) == nullptr)
      common.verdict = Verdict::Invalid;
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
  JobRun run(*this, job, test, explorer ? &*explorer : nullptr, std::move(common), listener);
  on_probe = [&] { run.give_sign_of_life(); };
  run.run();
}

}  // namespace parity
