#include "commands/run/dispatch.h"

#include <algorithm>
#include <deque>

#include "commands/run/worker.h"
#include "cpu/cpu.h"
#include "execution/failure.h"
#include "external/remote.h"
#include "report/report_json.h"
#include "report/telling.h"

namespace parity {
namespace {

constexpr size_t kCasesHeldBack = 4;  // For each worker.

struct Assignment {
  Job job;  // Its backends are those with no result yet.
  // Set when the job repeats a crash in a fresh worker: the result if it does not crash again.
  std::optional<Result> unrepeated_crash;
  std::optional<JobNews> stage;  // The last Start or Verdict. Empty while the case loads.
};

// Hands a plan's cases to the pool, and accounts for each result.
class Dispatcher {
 public:
  Dispatcher(const Plan& plan, const DispatchListener& listener)
      : plan_(plan), listener_(listener) {
    std::vector<size_t> backends(plan.reported);
    for (size_t i = 0; i < backends.size(); ++i) backends[i] = i;
    for (size_t i = 0; i < plan.cases.size(); ++i) queue_.push_back(add({{i, backends}}));
  }

  void run() {
    // Even with no cases, one worker says what the backends are.
    Pool{.most_workers = plan_.jobs,
         .tasks = std::ssize(queue_),
         .timeout = plan_.timeout,
         .start_worker = [&] { return start_job_worker(plan_); },
         .on_ready =
             [&](const std::string& reports) { listener_.on_ready(backends_from_json(reports)); },
         .next_task =
             [&](bool is_ahead) { return take(is_ahead ? kCasesHeldBack * plan_.jobs : 0); },
         .on_message =
             [&](int64_t id, const std::string& text) {
               return hear(assignments_[id], JobNews::from(text));
             },
         .on_done = [&](int64_t id) { assignments_[id].stage.reset(); },
         .on_lost = [&](int64_t id, const WorkerLoss& loss) { return account_for(id, loss); },
         .on_progress =
             [&](int64_t id, const std::string& text) {
               listener_.on_progress(case_of(id).id + "  " + text);
             },
         .should_stop = listener_.should_stop}
        .run();
  }

 private:
  const CaseRef& case_of(int64_t id) const { return plan_.cases[assignments_[id].job.case_index]; }
  Task task_for(int64_t id) const { return {id, request_for(assignments_[id].job)}; }

  int64_t add(Assignment assignment) {
    assignments_.push_back(std::move(assignment));
    return std::ssize(assignments_) - 1;
  }

  // The last cases are held back for whichever worker is free.
  std::optional<Task> take(size_t held_back) {
    if (queue_.size() <= held_back) return std::nullopt;
    const int64_t id = queue_.front();
    queue_.pop_front();
    return task_for(id);
  }

  std::optional<Death> hear(Assignment& assignment, JobNews news) {
    switch (news.kind) {
      case JobNews::Kind::Crash: {
        // A backend's own process that dies gets a worker's retry, and its time to start again.
        const Result found = result_from_json(news.result);
        if (found.trigger || !found.sequence.empty()) assignment.stage = std::move(news);
        if (assignment.stage) assignment.stage->kind = JobNews::Kind::Start;
        return Death{account_of(found).why.front(), found.signal, found.output};
      }
      case JobNews::Kind::Start:
      case JobNews::Kind::Verdict:
        assignment.stage = std::move(news);
        break;
      case JobNews::Kind::Finish:
        deliver(assignment, news.backend,
                assignment.unrepeated_crash.value_or(result_from_json(news.result)));
        break;
    }
    return std::nullopt;
  }

  void deliver(Assignment& assignment, size_t backend, Result result) {
    if (std::erase(assignment.job.backends, backend) == 0) return;
    result.backend = plan_.backends[backend].spec.name;
    if (assignment.job.skips_reference)
      result.warnings.emplace_back("the reference crashed or hung on this case");
    listener_.on_result(assignment.job.case_index, backend, std::move(result));
  }

  // Settles what the lost worker was doing, and queues the rest of its job. A crash is tried again.
  std::optional<Task> account_for(int64_t id, const WorkerLoss& loss) {
    Assignment& lost = assignments_[id];
    if (lost.job.backends.empty()) return std::nullopt;
    const std::optional<JobNews> stage = std::exchange(lost.stage, std::nullopt);
    Result result = stage ? result_from_json(stage->result) : blank_result(case_of(id), "");
    std::optional<Task> retry;
    if (stage && stage->kind == JobNews::Kind::Verdict) {
      result.warnings.push_back("diagnosis stopped: " +
                                (loss.timed_out ? "it took too long" : loss.death.description));
      deliver(lost, stage->backend, lost.unrepeated_crash.value_or(result));
    } else {
      retry =
          blame_backends(lost, stage ? std::vector{stage->backend} : std::vector(lost.job.backends),
                         std::move(result), loss);
    }
    // A reference that is not reported has no result to stand on, and must not be tried again.
    const bool is_unreported = stage && stage->backend >= plan_.reported;
    if (stage && stage->backend == plan_.reference &&
        (stage->kind != JobNews::Kind::Verdict || is_unreported))
      lost.job.skips_reference = true;
    if (!lost.job.backends.empty()) queue_.push_front(id);
    return retry;
  }

  std::optional<Task> blame_backends(Assignment& lost, const std::vector<size_t>& culprits,
                                     Result result, const WorkerLoss& loss) {
    record_crash(loss.death, result);
    if (loss.timed_out) {
      result.verdict = Verdict::Timeout;
      result.signal.reset();
      tell(str("no result after ", plan_.timeout.count(), " s"), result);
    }
    if (result.trigger) add_when(result.trigger->text(), result);
    const bool is_reported = std::ranges::count(lost.job.backends, culprits.front()) > 0;
    if (loss.timed_out || lost.unrepeated_crash || !is_reported) {
      for (const size_t backend : culprits) deliver(lost, backend, result);
      return std::nullopt;
    }
    add_why("it did not happen again in a fresh worker", result);
    if (loss.previous_task)
      add_why("the fault may lie in " + case_of(*loss.previous_task).id + ", which ran before it",
              result);
    for (const size_t backend : culprits) std::erase(lost.job.backends, backend);
    return task_for(add({{lost.job.case_index, culprits, lost.job.skips_reference}, result}));
  }

  const Plan& plan_;
  const DispatchListener& listener_;
  std::deque<Assignment> assignments_;  // By the id of their task.
  std::deque<int64_t> queue_;
};

}  // namespace

void run_in_workers(const Plan& plan, const DispatchListener& listener) {
  // Workers inherit this, and so never start the BLAS library's own threads.
  set_cpu_threads(plan.threads_per_job);
  Dispatcher(plan, listener).run();
}

}  // namespace parity
