#pragma once

#include <string>

#include "run/evaluator.h"

// The worker's side of the pool, and the messages between the two.
namespace parity {

struct WorkerMessage {
  // Ready carries the backends as JSON, and Failed says why they cannot start.
  // Progress is a line for the user. Retire hands its jobs back, since it has lost its device for
  // good. The rest are JobListener's calls, and carry a result as JSON. Crash is a Verdict of
  // `crash`.
  enum class Kind : uint8_t { Ready, Failed, Start, Verdict, Crash, Finish, Progress, Retire };

  Kind kind;
  size_t backend = 0;
  std::string text;
};

WorkerMessage receive_message(const Channel& channel);
void send_job(const Channel& channel, const Job& job);

// Starts the backends, then does jobs until the channel closes.
void run_worker(const Plan& plan, const Channel& channel);

}  // namespace parity
