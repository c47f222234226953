#include "commands/generate/generate.h"

#include "cases/write_case.h"
#include "commands/generate/oracles.h"
#include "core/suggestion.h"
#include "draw/graphs/draw_graph.h"
#include "draw/nodes/draw.h"
#include "execution/pool.h"
#include "files/json.h"

namespace parity {
namespace {

constexpr int kIndexSchema = 1;
constexpr const char* kDisputedFolder = "disputed";
// An op that the oracles lack gives its place to another after this many draws.
constexpr int kDrawsPerSubject = 8;
constexpr int kDrawsPerCase = 12 * kDrawsPerSubject;
constexpr size_t kOpsPerChain = 10;
// The subject whose cases are a few ops.
constexpr const char* kChain = "chain";
constexpr const char* kGraphSubject = "graph";

// An op of another domain also answers to its bare name, unless one of ONNX's has that too.
bool is_chosen_by(const std::string& subject, const std::string& glob) {
  static const std::vector<std::string> standard = subjects();
  const std::string bare = subject.substr(subject.rfind('.') + 1);
  return matches_glob(subject, glob) || (bare == glob && std::ranges::count(standard, bare) == 0);
}

// The subjects, which the cases take in turn.
std::vector<std::string> subject_order(const GenerateRequest& generation) {
  if (generation.draw_graph) return {kGraphSubject};
  std::vector<std::string> order = subjects();
  std::ranges::copy(microsoft_subjects(), std::back_inserter(order));
  order.emplace_back(kChain);
  for (const std::string& glob : generation.filters) {
    const auto matches = [&](const std::string& subject) { return is_chosen_by(subject, glob); };
    require<UsageError>(std::ranges::any_of(order, matches), "--filter \"", glob,
                        "\" must match the name of an op, such as Add, or ", kChain,
                        did_you_mean(glob, order));
  }
  std::erase_if(order, [&](const std::string& subject) {
    const auto matches = [&](const std::string& glob) { return is_chosen_by(subject, glob); };
    return !generation.filters.empty() && std::ranges::none_of(generation.filters, matches);
  });
  if (order.back() == kChain) order.insert(order.end(), order.size() / kOpsPerChain, kChain);
  std::vector<std::string> shuffled;
  for (const int64_t i : Random(generation.seed, 0).sample(std::ssize(order), std::ssize(order)))
    shuffled.push_back(order[i]);
  return shuffled;
}

// Gives each tensor output the shape that it turned out to have.
void declare_shapes(onnx::ModelProto& model, const std::vector<HostValue>& outputs) {
  for (int i = 0; i < std::ssize(outputs); ++i) {
    if (!outputs[i].is_tensor()) continue;
    onnx::TypeProto& type = *model.mutable_graph()->mutable_output(i)->mutable_type();
    auto& shape = *type.mutable_tensor_type()->mutable_shape();
    shape.clear_dim();
    for (const int64_t size : outputs[i].tensor().shape()) shape.add_dim()->set_dim_value(size);
  }
}

Part draw(const GenerateRequest& generation, const std::string& subject, Random& random) {
  if (generation.draw_graph) return generation.draw_graph(random);
  return subject == kChain ? draw_graph({}, random) : draw_case(random, subject);
}

// Draws until the oracles agree, and writes that case. Returns what became of each draw.
Json make_case(const GenerateRequest& generation, const std::vector<std::string>& order,
               int64_t number, Oracles& oracles) {
  Random random(generation.seed, number + 1);
  Json record{{"disputed", Json::object()}, {"dropped", Json::array()}};
  std::string subject = order[number % order.size()];
  for (int turn = 0; turn < kDrawsPerCase; ++turn) {
    if (turn > 0 && turn % kDrawsPerSubject == 0) subject = random.pick(order);
    Part drawn;
    try {
      drawn = draw(generation, subject, random);
    } catch (const Unfit&) {
      record["dropped"].push_back("it is not valid, or the spec is silent on it");
      continue;
    }
    const std::string name = str(subject, "_", number);
    const OracleAnswer answer = oracles.ask(drawn);
    if (answer.kind == OracleAnswer::Kind::Dropped) {
      record["dropped"].push_back(answer.reason);
    } else if (answer.kind == OracleAnswer::Kind::Disputed) {
      const std::string file = str(name, "_", turn, ".onnx");
      write_file(generation.out / kDisputedFolder / file, self_contained(drawn));
      record["disputed"][file] =
          Json::array({subject, name_of(answer.cause.value()), answer.reason});
    } else {
      if (!generation.draw_graph) declare_shapes(drawn.proto(), answer.outputs);
      write_case(generation.out / name, drawn.proto(), {"", drawn.feeds, answer.outputs},
                 std::nullopt, true);
      record["case"] = name;
      record["subject"] = subject;
      break;
    }
  }
  return record;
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

void write_index(const GenerateRequest& generation, const GenerationSummary& summary) {
  Json oracles = Json::array();
  for (const BackendSpec& oracle : generation.oracles) oracles.push_back(oracle.name);
  Json::array_t disputed;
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

GenerationSummary generate(const GenerateRequest& generation) {
  const std::vector<std::string> order = subject_order(generation);
  const Shard shard = generation.shard;
  GenerationSummary summary;
  summary.index = generation.out /
                  (shard.count == 1 ? "generated.json" : str("generated-", shard.index, ".json"));
  int64_t next = shard.index - 1;
  Pool{.most_workers = generation.jobs,
       .tasks = generation.count,
       .start_worker =
           [&] {
             const auto oracles = std::make_shared<Oracles>(generation.oracles, generation.timeout);
             return Worker{
                 .perform = [&, oracles](const std::string& number, const Worker::Tell& tell) {
                   try {
                     tell(to_text(make_case(generation, order, std::stoll(number), *oracles)));
                   } catch (const std::exception& error) {
                     throw UsageError(error.what());
                   }
                 }};
           },
       .on_ready = [&](const std::string&) { remove_earlier(summary.index); },
       .next_task = [&](bool /*is_ahead*/) -> std::optional<Task> {
         if (next >= generation.count) return std::nullopt;
         const int64_t number = std::exchange(next, next + shard.count);
         return Task{number, str(number)};
       },
       .on_message =
           [&](int64_t /*number*/, const std::string& record) {
             add_record(Json::parse(record), summary);
             return std::nullopt;
           },
       .on_lost = [](int64_t /*number*/, const WorkerLoss& loss) -> std::optional<Task> {
         fail("a worker died: ", loss.death.description, "\n", loss.death.output);
       }}
      .run();
  std::ranges::sort(summary.cases);
  write_index(generation, summary);
  return summary;
}

}  // namespace parity
