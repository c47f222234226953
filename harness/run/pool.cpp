#include "run/pool.h"

#include <algorithm>
#include <deque>

#include "cpu/cpu.h"
#include "external/remote.h"
#include "report/report_json.h"
#include "run/worker.h"
#include "triage/failure.h"

namespace parity {
namespace {

using Kind = WorkerMessage::Kind;

// A signal that comes just before a wait begins does not end that wait.
constexpr Seconds kLongestWait{0.2};
constexpr size_t kCasesHeldBack = 4;  // For each worker.

struct Task {
  Job job;
  // Set when the job repeats a crash in a fresh worker: the result if it does not crash again.
  std::optional<Result> unrepeated_crash;
};

struct Slot {
  std::unique_ptr<ChildProcess> worker;
  bool is_ready = false;
  Clock::time_point deadline;
  std::optional<Task> task;            // Its backends are those with no result yet.
  std::optional<Task> next;            // Sent ahead, so that the worker need not wait for it.
  std::optional<Task> reserved;        // To be the worker's first task.
  std::optional<WorkerMessage> stage;  // The last Start or Verdict. Empty while the case loads.
  std::string previous_case;
};

class Pool {
 public:
  Pool(const Plan& plan, const PoolListener& listener) : plan_(plan), listener_(listener) {
    std::vector<size_t> backends(plan.reported);
    for (size_t i = 0; i < backends.size(); ++i) backends[i] = i;
    for (size_t i = 0; i < plan.cases.size(); ++i) queue_.push_back({{i, backends}});
  }

  void run() {
    // Even with no cases, one worker says what the backends are.
    slots_.resize(std::clamp<size_t>(queue_.size(), 1, plan_.jobs));
    for (Slot& slot : slots_) start_worker(slot);
    while (!listener_.should_stop()) {
      for (Slot& slot : slots_) assign(slot);
      const bool is_busy =
          std::ranges::any_of(slots_, [](const Slot& slot) { return slot.task || slot.reserved; });
      if (has_started_ && queue_.empty() && !is_busy) return;
      wait();
    }
  }

 private:
  void start_worker(Slot& slot) {
    slot = {.reserved = std::move(slot.reserved)};
    slot.worker =
        std::make_unique<ChildProcess>([&](const Channel& channel) { run_worker(plan_, channel); });
    slot.deadline = deadline_after(std::max(plan_.timeout, kLongestStart));
  }

  void assign(Slot& slot) {
    if (slot.is_ready && !slot.task && (slot.reserved || !queue_.empty())) {
      begin(slot, slot.reserved ? *std::exchange(slot.reserved, std::nullopt) : take());
      send(slot, slot.task->job);
    }
    // The last cases go to whichever worker is free.
    if (slot.task && !slot.next && queue_.size() > kCasesHeldBack * slots_.size()) {
      slot.next = take();
      send(slot, slot.next->job);
    }
  }

  Task take() {
    Task task = std::move(queue_.front());
    queue_.pop_front();
    return task;
  }

  void begin(Slot& slot, std::optional<Task> task) const {
    slot.task = std::move(task);
    slot.stage.reset();
    slot.deadline = deadline_after(plan_.timeout);
  }

  static void send(const Slot& slot, const Job& job) {
    try {
      send_job(slot.worker->channel(), job);
    } catch (const Disconnected&) {
      // listen() finds that out, after the messages that say what the worker was doing.
      return;
    }
  }

  void wait() {
    std::vector<Channel> channels;
    Clock::time_point deadline = deadline_after(kLongestWait);
    for (const Slot& slot : slots_) {
      channels.push_back(slot.worker->channel());
      if (slot.task || !slot.is_ready) deadline = std::min(deadline, slot.deadline);
    }
    if (const auto speaker = wait_for_any(channels, deadline)) listen(slots_[*speaker]);
    for (Slot& slot : slots_) {
      const bool is_late = (slot.task || !slot.is_ready) && Clock::now() > slot.deadline;
      if (is_late && !wait_for_any({&slot.worker->channel(), 1}, Clock::now()))
        lose(slot, slot.worker->kill(), true);
    }
  }

  void listen(Slot& slot) {
    WorkerMessage message{};
    bool has_gone = false;
    try {
      message = receive_message(slot.worker->channel());
    } catch (const Disconnected&) {
      has_gone = true;
    }
    if (has_gone) return lose(slot, slot.worker->wait(), false);
    if (message.kind != Kind::Progress) slot.deadline = deadline_after(plan_.timeout);
    switch (message.kind) {
      case Kind::Progress:
        if (slot.task)
          listener_.on_progress(plan_.cases[slot.task->job.case_index].id + "  " + message.text);
        break;
      case Kind::Failed:
        throw UsageError(message.text);
      case Kind::Retire:
        if (slot.next) queue_.push_front(*std::move(slot.next));
        queue_.push_front(*std::move(slot.task));
        return start_worker(slot);
      case Kind::Ready:
        slot.is_ready = true;
        if (!std::exchange(has_started_, true))
          listener_.on_ready(backends_from_json(message.text));
        break;
      case Kind::Crash: {
        // A backend's own process that dies gets a worker's retry, and its time to start again.
        const Result found = result_from_json(message.text);
        return lose(slot, {found.message, found.signal, found.output}, false);
      }
      case Kind::Start:
      case Kind::Verdict:
        slot.stage = std::move(message);
        break;
      case Kind::Finish:
        deliver(*slot.task, message.backend,
                slot.task->unrepeated_crash.value_or(result_from_json(message.text)));
        if (!slot.task->job.backends.empty()) break;
        slot.previous_case = plan_.cases[slot.task->job.case_index].id;
        begin(slot, std::exchange(slot.next, std::nullopt));
        break;
    }
  }

  void deliver(Task& task, size_t backend, Result result) {
    if (std::erase(task.job.backends, backend) == 0) return;
    result.backend = plan_.backends[backend].spec.name;
    if (task.job.skips_reference)
      result.warnings.emplace_back("the reference crashed or hung on this case");
    listener_.on_result(task.job.case_index, backend, std::move(result));
  }

  // The worker has died, or has been killed for taking too long.
  void lose(Slot& slot, const Death& death, bool timed_out) {
    require<UsageError>(slot.is_ready,
                        "the backends cannot start: ", timed_out ? "they hang" : death.description,
                        "\n", death.output);
    if (slot.next) queue_.push_front(*std::move(slot.next));
    if (slot.task) {
      settle(slot, death, timed_out);
      if (!slot.task->job.backends.empty()) queue_.push_front(*std::move(slot.task));
    }
    start_worker(slot);
  }

  // Accounts for what the lost worker was doing, and leaves the rest of its task.
  void settle(Slot& slot, const Death& death, bool timed_out) {
    Task& task = *slot.task;
    Result result = slot.stage ? result_from_json(slot.stage->text)
                               : blank_result(plan_.cases[task.job.case_index], "");
    if (slot.stage && slot.stage->kind == Kind::Verdict) {
      result.warnings.push_back("diagnosis stopped: " +
                                (timed_out ? "it took too long" : death.description));
      return deliver(task, slot.stage->backend, task.unrepeated_crash.value_or(result));
    }
    record_crash(death, result);
    if (timed_out) {
      result.verdict = Verdict::Timeout;
      result.signal.reset();
      result.message = str("no result after ", plan_.timeout.count(), " s");
    }

    const std::vector<size_t> culprits =
        slot.stage ? std::vector{slot.stage->backend} : task.job.backends;
    const bool is_reported = std::ranges::count(task.job.backends, culprits.front()) > 0;
    if (!timed_out && !task.unrepeated_crash && is_reported) {
      result.message += ", but not again in a fresh worker";
      if (!slot.previous_case.empty())
        result.message += ": the fault may lie in " + slot.previous_case + ", which ran before it";
      slot.reserved = Task{{task.job.case_index, culprits, task.job.skips_reference}, result};
      for (const size_t backend : culprits) std::erase(task.job.backends, backend);
    } else {
      for (const size_t backend : culprits) deliver(task, backend, result);
    }
    if (slot.stage && slot.stage->backend == plan_.reference) task.job.skips_reference = true;
  }

  const Plan& plan_;
  const PoolListener& listener_;
  std::deque<Task> queue_;
  std::vector<Slot> slots_;
  bool has_started_ = false;
};

}  // namespace

void run_in_workers(const Plan& plan, const PoolListener& listener) {
  // Workers inherit this, and so never start the BLAS library's own threads.
  set_cpu_threads(plan.threads_per_job);
  Pool(plan, listener).run();
}

}  // namespace parity
