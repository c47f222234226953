#include "commands/run/worker.h"

#include <sstream>

#include "commands/run/stage.h"
#include "report/report_json.h"
#include "vulkan/backend.h"

namespace parity {
namespace {

Job job_in(const std::string& request) {
  std::istringstream words(request);
  Job job;
  words >> job.case_index >> job.skips_reference;
  for (size_t backend = 0; words >> backend;) job.backends.push_back(backend);
  return job;
}

class Messenger final : public JobListener {
 public:
  Messenger(const Worker::Tell& tell, Stage& stage) : tell_(tell), stage_(stage) {}

  void on_start(size_t backend, const Result& so_far) override {
    stage_.start(so_far);
    send(JobNews::Kind::Start, backend, so_far);
  }
  void on_verdict(size_t backend, const Result& result) override {
    stage_.look_into(result);
    send(result.verdict == Verdict::Crash ? JobNews::Kind::Crash : JobNews::Kind::Verdict, backend,
         result);
  }
  void on_finish(size_t backend, const Result& result) override {
    send(JobNews::Kind::Finish, backend, result);
  }

 private:
  void send(JobNews::Kind kind, size_t backend, const Result& result) const {
    tell_(str(static_cast<int>(kind), " ", backend, "\n", to_json(result)));
  }

  const Worker::Tell& tell_;
  Stage& stage_;
};

}  // namespace

JobNews JobNews::from(const std::string& message) {
  const size_t line_end = message.find('\n');
  int kind = 0;
  size_t backend = 0;
  std::istringstream(message.substr(0, line_end)) >> kind >> backend;
  return {static_cast<Kind>(kind), backend, message.substr(line_end + 1)};
}

std::string request_for(const Job& job) {
  std::string words = str(job.case_index, " ", job.skips_reference);
  for (const size_t backend : job.backends) words += str(" ", backend);
  return words;
}

Worker start_job_worker(const Plan& plan) {
  // Lavapipe wakes a thread for each core at every dispatch, and other workers have those cores.
  if (plan.threads_per_job == 1) setenv("LP_NUM_THREADS", "0", 0);
  const auto evaluator = std::make_shared<Evaluator>(plan);
  const auto stage = std::make_shared<Stage>();
  return {.greeting = to_json(evaluator->reports()),
          .perform =
              [=](const std::string& request, const Worker::Tell& tell) {
                Messenger messenger(tell, *stage);
                evaluator->evaluate(job_in(request), messenger);
              },
          .is_fit = recover_vulkan_devices,
          .describe_progress = [=](const std::string& text) { return stage->label(text); }};
}

}  // namespace parity
