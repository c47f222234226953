#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cases/case.h"
#include "run/plan.h"

namespace parity {

class Attempt;
class CaseRules;

// One case on some of the plan's backends.
struct Job {
  size_t case_index = 0;
  std::vector<size_t> backends;
  // The reference crashed or hung on this case.
  bool skips_reference = false;
  // False where only the verdict is wanted, so that the reference need not run.
  bool checks_parity = true;
};

// Follows a job closely enough to say what was going on if the process dies.
class JobListener {
 public:
  virtual ~JobListener() = default;

  // The backend is about to run. `so_far` has what the case alone says.
  virtual void on_start(size_t backend, const Result& so_far) = 0;
  // The verdict stands, and the harness is about to look into it.
  virtual void on_verdict(size_t backend, const Result& result) = 0;
  // The parts of the model that triage found to fail.
  virtual void on_cuts(const std::vector<Cut>& /*cuts*/) {}
  virtual void on_finish(size_t backend, const Result& result) = 0;
};

// What a worker does: it keeps the backends running, and turns jobs into results.
class Evaluator {
 public:
  // Throws UsageError when a backend cannot start.
  explicit Evaluator(const Plan& plan);

  const std::vector<BackendReport>& backends() const { return reports_; }
  Backend& backend(size_t index) const { return *backends_[index]; }
  // That of the last job.
  Backend& reference() const { return *backends_[reference_]; }
  void evaluate(const Job& job, JobListener& listener);

 private:
  class JobRun;

  void start(const BackendSpec& spec, std::optional<WorkingPrecision> precision);
  // Its position. Throws where it cannot start.
  size_t fallback_reference();
  Rules rules_for(size_t backend, const Case& test, Result& blank) const;
  Attempt attempt(size_t backend, const Case& test, CaseRules& case_rules, Result blank,
                  const Attempt* reference) const;
  void blame_the_model_if_invalid(const Case& test, Attempt& attempt) const;
  std::vector<Cut> investigate(size_t backend, const Case& test, Attempt& attempt,
                               const Attempt* reference, std::function<void()> on_part);

  const Plan& plan_;
  size_t reference_;
  const CaseRef* ref_ = nullptr;  // That of the job in hand.
  std::vector<std::unique_ptr<Backend>> backends_;
  std::vector<BackendReport> reports_;
  std::unique_ptr<InterpretedBackend> cpu_ = start_cpu();
  std::unique_ptr<InterpretedBackend> autodiff_cpu_ = start_autodiff_cpu();
};

// A result with no verdict yet.
Result blank_result(const CaseRef& ref, const std::string& backend);

}  // namespace parity
