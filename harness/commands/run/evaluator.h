#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cases/case.h"
#include "commands/run/plan.h"

namespace parity {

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
  virtual void on_repros(const std::vector<Repro>& /*repros*/) {}
  virtual void on_finish(size_t backend, const Result& result) = 0;
};

// What a worker does: it keeps the backends running, and turns jobs into results.
class Evaluator {
 public:
  // Throws UsageError when a backend cannot start.
  explicit Evaluator(const Plan& plan);

  std::vector<BackendReport> reports() const;
  const RunningBackend& running(size_t index) const { return running_[index]; }
  Panel& panel() { return panel_; }
  // That of the last job.
  const RunningBackend& reference() const { return *reference_; }

  void evaluate(const Job& job, JobListener& listener);

 private:
  class JobRun;

  // Runs the nodes that `cpu` lacks.
  Backend& helper();
  bool is_worth_exploring(const CaseRef& ref, const Case& test, const Job& job) const;

  const Plan& plan_;
  std::vector<RunningBackend> running_;
  Panel panel_{plan_.panel, plan_.start};
  const RunningBackend* reference_ = nullptr;
  std::unique_ptr<InterpretedBackend> cpu_ = start_cpu();
  std::unique_ptr<InterpretedBackend> autodiff_cpu_ = start_autodiff_cpu();
};

// A result with no verdict yet.
Result blank_result(const CaseRef& ref, const std::string& backend);

}  // namespace parity
