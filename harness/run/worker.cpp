#include "run/worker.h"

#include <sstream>

#include "core/progress.h"
#include "report/report_json.h"
#include "run/stage.h"
#include "vulkan/backend.h"

namespace parity {
namespace {

using Kind = WorkerMessage::Kind;

void send_message(const Channel& channel, const WorkerMessage& message) {
  channel.send(str(static_cast<int>(message.kind), " ", message.backend, "\n", message.text));
}

Job receive_job(const Channel& channel) {
  std::istringstream words(channel.receive());
  Job job;
  words >> job.case_index >> job.skips_reference;
  for (size_t backend = 0; words >> backend;) job.backends.push_back(backend);
  return job;
}

class Messenger final : public JobListener {
 public:
  explicit Messenger(const Channel& channel) : channel_(channel) {}

  void on_start(size_t backend, const Result& so_far) override {
    stage.start(so_far);
    send(Kind::Start, backend, so_far);
  }
  void on_verdict(size_t backend, const Result& result) override {
    stage.look_into(result);
    send(result.verdict == Verdict::Crash ? Kind::Crash : Kind::Verdict, backend, result);
  }
  void on_finish(size_t backend, const Result& result) override {
    send(Kind::Finish, backend, result);
  }

  Stage stage;

 private:
  void send(Kind kind, size_t backend, const Result& result) const {
    send_message(channel_, {kind, backend, to_json(result)});
  }

  const Channel& channel_;
};

}  // namespace

WorkerMessage receive_message(const Channel& channel) {
  const std::string frame = channel.receive();
  const size_t line_end = frame.find('\n');
  int kind = 0;
  size_t backend = 0;
  std::istringstream(frame.substr(0, line_end)) >> kind >> backend;
  return {static_cast<Kind>(kind), backend, frame.substr(line_end + 1)};
}

void send_job(const Channel& channel, const Job& job) {
  std::string words = str(job.case_index, " ", job.skips_reference);
  for (const size_t backend : job.backends) words += str(" ", backend);
  channel.send(words);
}

void run_worker(const Plan& plan, const Channel& channel) {
  // Lavapipe wakes a thread for each core at every dispatch, and other workers have those cores.
  if (plan.threads_per_job == 1) setenv("LP_NUM_THREADS", "0", 0);
  std::optional<Evaluator> evaluator;
  try {
    evaluator.emplace(plan);
  } catch (const UsageError& error) {
    return send_message(channel, {.kind = Kind::Failed, .text = error.what()});
  }
  send_message(channel, {.kind = Kind::Ready, .text = to_json(evaluator->backends())});
  Messenger messenger(channel);
  listen_to_progress([&](const std::string& text) {
    send_message(channel, {.kind = Kind::Progress, .text = messenger.stage.label(text)});
  });
  while (true) {
    const Job job = receive_job(channel);
    if (!recover_vulkan_devices()) return send_message(channel, {.kind = Kind::Retire});
    forget_own_output();
    restart_progress();
    evaluator->evaluate(job, messenger);
  }
}

}  // namespace parity
