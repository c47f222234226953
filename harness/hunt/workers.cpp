#include "hunt/workers.h"

#include "files/json.h"
#include "report/report_json.h"

namespace parity {
namespace {

Json reply_to(const Json& request, Examiner& examiner) {
  const int64_t graph = request.at("graph");
  Examination seen;
  try {
    seen = examiner.examine(graph, request.at("known"));
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    seen.fate = str(fate::kLost, ": graph ", graph, ", ", error.what());
  }
  Json reply{{"fate", seen.fate}, {"names", seen.names}};
  if (seen.finding) reply["finding"] = to_json(*seen.finding);
  return reply;
}

void serve_graphs(const Hunt& hunt, const Channel& channel) {
  try {
    Examiner examiner(hunt);
    channel.send(to_text({{"backends", to_json(std::vector{examiner.backend()})}}));
    while (true) channel.send(to_text(reply_to(Json::parse(channel.receive()), examiner)));
  } catch (const Disconnected&) {
    return;
  } catch (const std::exception& error) {
    channel.send(to_text({{"failure", error.what()}}));
  }
}

Json receive_reply(const ChildProcess& process) {
  Json reply = Json::parse(process.channel().receive());
  require<UsageError>(!reply.contains("failure"), reply.value("failure", ""));
  return reply;
}

}  // namespace

HuntWorkers::HuntWorkers(const Hunt& hunt) : hunt_(hunt) {
  for (int64_t left = std::min<int64_t>(hunt.plan.jobs, hunt.count); left > 0; --left)
    workers_.push_back({spawn()});
  for (const Worker& worker : workers_) await_ready(*worker.process);
}

std::unique_ptr<ChildProcess> HuntWorkers::spawn() const {
  return std::make_unique<ChildProcess>(
      [this](const Channel& channel) { serve_graphs(hunt_, channel); });
}

void HuntWorkers::await_ready(ChildProcess& process) {
  try {
    backend_ = backends_from_json(receive_reply(process).at("backends").get<std::string>()).front();
  } catch (const Disconnected&) {
    const Death death = process.wait();
    fail("a worker died: ", death.description, "\n", death.output);
  }
}

bool HuntWorkers::has_idle() const {
  return std::ranges::any_of(workers_, [](const Worker& worker) { return !worker.graph; });
}

bool HuntWorkers::has_busy() const {
  return std::ranges::any_of(workers_,
                             [](const Worker& worker) { return worker.graph.has_value(); });
}

void HuntWorkers::assign(int64_t graph, const std::set<std::string>& known_names) {
  Worker& idle =
      *std::ranges::find_if(workers_, [](const Worker& worker) { return !worker.graph; });
  idle.graph = graph;
  idle.process->forget_output();
  idle.process->channel().send(to_text({{"graph", graph}, {"known", known_names}}));
}

std::optional<std::pair<int64_t, Examination>> HuntWorkers::await() {
  std::vector<Worker*> busy;
  std::vector<Channel> channels;
  for (Worker& worker : workers_) {
    if (!worker.graph) continue;
    busy.push_back(&worker);
    channels.push_back(worker.process->channel());
  }
  const std::optional<size_t> ready = wait_for_any(channels, deadline_after(Seconds(0.5)));
  if (!ready) return std::nullopt;
  Worker& worker = *busy[*ready];
  const int64_t graph = *std::exchange(worker.graph, std::nullopt);
  std::string death;
  try {
    const Json reply = receive_reply(*worker.process);
    Examination seen{reply.at("fate"), reply.at("names")};
    if (reply.contains("finding"))
      seen.finding = result_from_json(reply["finding"].get<std::string>());
    return std::pair(graph, std::move(seen));
  } catch (const Disconnected&) {
    death = worker.process->wait().description;
  }
  worker.process = spawn();
  await_ready(*worker.process);
  return std::pair(graph, Examination{str(fate::kLost, ": graph ", graph, ", ", death)});
}

}  // namespace parity
