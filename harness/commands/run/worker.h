#pragma once

#include "commands/run/evaluator.h"
#include "execution/pool.h"

// The worker's side of a run, and what the two sides tell each other.
namespace parity {

// One of JobListener's calls.
struct JobNews {
  // Crash is a Verdict of `crash`.
  enum class Kind : uint8_t { Start, Verdict, Crash, Finish };

  Kind kind;
  size_t backend = 0;
  std::string result;  // As JSON.

  static JobNews from(const std::string& message);
};

std::string request_for(const Job& job);

// Starts the backends, and greets with their reports.
Worker start_job_worker(const Plan& plan);

}  // namespace parity
