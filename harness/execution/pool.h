#pragma once

#include <functional>
#include <optional>
#include <string>

#include "external/process.h"

namespace parity {

struct Task {
  int64_t id = 0;
  std::string request;
};

// What a worker's process does, once it has started.
struct Worker {
  using Tell = std::function<void(const std::string&)>;

  std::string greeting;
  // A UsageError ends the whole pool.
  std::function<void(const std::string& request, const Tell& tell)> perform;
  // Asked before each task. One that is not hands its tasks back, and is replaced.
  std::function<bool()> is_fit = [] { return true; };
  // Makes a line for the user from word of a run's progress. Without it, none is sent.
  std::function<std::string(const std::string&)> describe_progress;
};

// How a task lost its worker.
struct WorkerLoss {
  Death death;
  bool timed_out = false;
  std::optional<int64_t> previous_task;  // The one that this worker did before.
};

// Long-lived worker processes, each with one task at a time. One that dies or hangs costs that task
// alone, and is replaced. It starts with a few, and has more only where they earn their start.
struct Pool {
  int most_workers = 1;
  int64_t tasks = 0;  // About how many there will be.
  // The longest that a busy worker may tell nothing.
  std::optional<Seconds> timeout;
  // Runs in each new process. Throws UsageError where it cannot start.
  std::function<Worker()> start_worker;

  // The rest runs in this process. This is called once, before any task is asked for.
  std::function<void(const std::string& greeting)> on_ready;
  // `is_ahead` asks for one to wait at a worker that is still busy. The pool ends when every worker
  // is idle and there is none.
  std::function<std::optional<Task>(bool is_ahead)> next_task;
  // It may say that the worker is as good as dead.
  std::function<std::optional<Death>(int64_t task, const std::string&)> on_message;
  std::function<void(int64_t task)> on_done = [](int64_t) {};
  // It may give a task for the worker that takes the lost one's place.
  std::function<std::optional<Task>(int64_t task, const WorkerLoss&)> on_lost;
  std::function<void(int64_t task, const std::string&)> on_progress = [](int64_t,
                                                                         const std::string&) {};
  std::function<bool()> should_stop = [] { return false; };

  // Throws UsageError when a worker cannot start.
  void run() const;
};

}  // namespace parity
