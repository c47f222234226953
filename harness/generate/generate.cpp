#include "generate/generate.h"

#include "cases/tolerance_file.h"
#include "cases/write_case.h"
#include "core/suggestion.h"
#include "files/json.h"
#include "generate/draw.h"
#include "generate/oracles.h"

namespace parity {
namespace {

constexpr int kIndexSchema = 1;
constexpr const char* kDisputedFolder = "disputed";
// An op that the oracles lack gives its place to another after this many draws.
constexpr int kDrawsPerSubject = 8;
constexpr int kDrawsPerCase = 12 * kDrawsPerSubject;
constexpr size_t kOpsPerChain = 10;
constexpr const char* kGraphSubject = "graph";

// The subjects, which the cases take in turn.
std::vector<std::string> subject_order(const Generation& generation) {
  if (generation.draw_graph) return {kGraphSubject};
  std::vector<std::string> order = subjects();
  for (const std::string& glob : generation.filters) {
    const auto matches = [&](const std::string& subject) { return matches_glob(subject, glob); };
    require<UsageError>(std::ranges::any_of(order, matches), "--filter \"", glob,
                        "\" must match the name of an op, such as Add, or ", kChain,
                        did_you_mean(glob, order));
  }
  std::erase_if(order, [&](const std::string& subject) {
    const auto matches = [&](const std::string& glob) { return matches_glob(subject, glob); };
    return !generation.filters.empty() && std::ranges::none_of(generation.filters, matches);
  });
  if (order.back() == kChain) order.insert(order.end(), order.size() / kOpsPerChain, kChain);
  std::vector<std::string> shuffled;
  for (const int64_t i : Random(generation.seed, 0).sample(std::ssize(order), std::ssize(order)))
    shuffled.push_back(order[i]);
  return shuffled;
}

void write_agreed(const fs::path& folder, const Drawn& drawn,
                  const std::vector<HostValue>& outputs) {
  declare_shapes(*drawn.model, outputs);
  write_case(folder, *drawn.model, {"", drawn.feeds, outputs});
  bool has_float64 = false;
  HostValue::of_sequence(outputs).for_each_tensor(
      [&](const HostTensor& tensor) { has_float64 |= tensor.type() == DType::Float64; });
  if (has_float64) write_tolerance(folder, std::nullopt, false, kFloat64Relative);
}

// Draws until the oracles agree, and writes that case. Returns what became of each draw.
Json make_case(const Generation& generation, const std::vector<std::string>& order, int64_t number,
               Oracles& oracles) {
  Random random(generation.seed, number + 1);
  Json record{{"disputed", Json::object()}, {"dropped", Json::array()}};
  const bool is_graph = generation.draw_graph != nullptr;
  std::string subject = order[number % order.size()];
  for (int draw = 0; draw < kDrawsPerCase; ++draw) {
    if (draw > 0 && draw % kDrawsPerSubject == 0) subject = random.pick(order);
    Drawn drawn;
    try {
      drawn = is_graph ? generation.draw_graph(random) : draw_case(random, subject);
    } catch (const Unfit&) {
      record["dropped"].push_back("it is not valid, or the spec is silent on it");
      continue;
    }
    const std::string name = str(subject, "_", number);
    const OracleAnswer answer = oracles.ask(drawn, is_graph);
    if (answer.kind == OracleAnswer::Kind::Dropped) {
      record["dropped"].push_back(answer.reason);
    } else if (answer.kind == OracleAnswer::Kind::Disputed) {
      const std::string file = str(name, "_", draw, ".onnx");
      write_file(generation.out / kDisputedFolder / file, self_contained(drawn));
      record["disputed"][file] =
          Json::array({subject, name_of(answer.cause.value()), answer.reason});
    } else {
      if (is_graph) {
        write_case(generation.out / name, *drawn.model, {"", drawn.feeds, answer.outputs},
                   std::nullopt, true);
      } else {
        write_agreed(generation.out / name, drawn, answer.outputs);
      }
      record["case"] = name;
      record["subject"] = subject;
      break;
    }
  }
  return record;
}

// A worker says that it is ready, or why it is not, and then sends all its records at once.
void work(const Generation& generation, const std::vector<std::string>& order, int worker,
          const Channel& channel) {
  try {
    Oracles oracles(generation.oracles, generation.timeout);
    const int64_t shards = generation.shard.count;
    channel.send("{}");
    channel.receive();
    Json records = Json::array();
    for (int64_t number = generation.shard.index - 1 + worker * shards; number < generation.count;
         number += generation.jobs * shards) {
      records.push_back(make_case(generation, order, number, oracles));
    }
    channel.send(to_text({{"records", std::move(records)}}));
  } catch (const std::exception& error) {
    channel.send(to_text({{"failure", error.what()}}));
  }
}

Json await_reply(ChildProcess& worker) {
  try {
    Json reply = Json::parse(worker.channel().receive());
    require<UsageError>(!reply.contains("failure"), reply.value("failure", ""));
    return reply;
  } catch (const Disconnected&) {
    const Death death = worker.wait();
    fail("a worker died: ", death.description, "\n", death.output);
  }
}

void add_record(const Json& record, GenerationSummary& summary) {
  for (const Json& reason : record["dropped"]) ++summary.dropped[reason];
  for (const auto& [file, told] : record["disputed"].items())
    summary.disputed[file] = {told[0], told[1], told[2]};
  if (record.contains("case")) {
    summary.cases.push_back(record["case"]);
    ++summary.cases_by_subject[record["subject"]];
  } else {
    ++summary.missing;
  }
}

void remove_earlier(const fs::path& index) {
  if (!fs::exists(index)) return;
  read_json_file<UsageError>(index, [out = index.parent_path()](const Json& json) {
    check_schema(json, kIndexSchema);
    const auto inside = [](const fs::path& folder, const std::string& name) {
      require(fs::path(name).filename() == name && name.find_first_not_of('.') != std::string::npos,
              "\"", name, "\" is not a name that `generate` gives");
      return folder / name;
    };
    for (const Json& name : json.at("cases")) remove_case(inside(out, name));
    for (const Json& dispute : json.at("disputed"))
      fs::remove(inside(out / kDisputedFolder, dispute.at("model")));
  });
}

void write_index(const Generation& generation, const GenerationSummary& summary) {
  Json oracles = Json::array();
  for (const BackendSpec& oracle : generation.oracles) oracles.push_back(oracle.name);
  Json disputed = Json::array();
  for (const auto& [file, dispute] : summary.disputed) {
    disputed.push_back({{"model", file},
                        {"op", dispute.subject},
                        {"cause", dispute.cause},
                        {"reason", dispute.reason}});
  }
  const Json index{{"schema", kIndexSchema},
                   {"seed", generation.seed},
                   {"references", oracles},
                   {"dropped", summary.dropped},
                   {"cases_by_op", summary.cases_by_subject},
                   {"disputes_by_op", summary.dispute_groups()},
                   {"disputed", disputed},
                   {"cases", summary.cases}};
  write_file(summary.index, to_text(index, 2) + "\n");
}

}  // namespace

std::map<std::string, std::map<std::string, int64_t>> GenerationSummary::dispute_groups() const {
  std::map<std::string, std::map<std::string, int64_t>> groups;
  for (const auto& [file, dispute] : disputed) ++groups[dispute.subject][dispute.cause];
  return groups;
}

GenerationSummary generate(const Generation& generation) {
  const std::vector<std::string> order = subject_order(generation);
  const Shard shard = generation.shard;
  GenerationSummary summary;
  summary.index = generation.out /
                  (shard.count == 1 ? "generated.json" : str("generated-", shard.index, ".json"));
  std::vector<std::unique_ptr<ChildProcess>> workers;
  for (int worker = 0; worker < std::min<int64_t>(generation.jobs, generation.count); ++worker) {
    workers.push_back(std::make_unique<ChildProcess>(
        [&](const Channel& channel) { work(generation, order, worker, channel); }));
  }
  for (const auto& worker : workers) await_reply(*worker);
  remove_earlier(summary.index);
  for (const auto& worker : workers) worker->channel().send("start");
  for (const auto& worker : workers) {
    const Json reply = await_reply(*worker);
    for (const Json& record : reply.at("records")) add_record(record, summary);
  }
  std::ranges::sort(summary.cases);
  write_index(generation, summary);
  return summary;
}

}  // namespace parity
