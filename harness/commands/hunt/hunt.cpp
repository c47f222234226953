#include "commands/hunt/hunt.h"

#include "commands/hunt/examiner.h"
#include "commands/hunt/finding_files.h"
#include "commands/hunt/known_findings.h"
#include "execution/pool.h"
#include "files/json.h"
#include "report/forms.h"
#include "report/report_json.h"

namespace parity {
namespace {

constexpr Seconds kBetweenCheckpoints{15};

std::string settings_of(const Hunt& hunt) {
  std::string text = str(hunt.library.fingerprint(), hunt.is_strict);
  for (const Seat& witness : hunt.witnesses) text += " " + witness.spec.spec;
  return case_list_of({text}).fingerprint;
}

void require_same_hunt(const Report& earlier, const Report& now) {
  const auto require_same = [](bool is_same, const char* what) {
    require<UsageError>(is_same, "--resume: the earlier hunt had ", what);
  };
  require<UsageError>(earlier.hunt && earlier.backends.size() == 1,
                      "--resume: the report in --out is not that of one hunt");
  require_same(earlier.hunt->seed == now.hunt->seed, "another --seed");
  require_same(earlier.shard.index == now.shard.index && earlier.shard.count == now.shard.count,
               "another --shard");
  require_same(earlier.backends[0].spec == now.backends[0].spec &&
                   earlier.backends[0].precision == now.backends[0].precision,
               "another backend, or other options for it");
  require_same(earlier.backends[0].info.device.driver == now.backends[0].info.device.driver &&
                   earlier.version == now.version,
               "another version of the backend or of this program");
  require_same(earlier.hunt->settings == now.hunt->settings,
               "other patterns, witnesses or --strict");
}

// Takes in each graph's outcome in the graphs' order, so that timing decides nothing.
class Ledger {
 public:
  Ledger(const Hunt& hunt, Report report, const HuntListener& listener)
      : hunt_(hunt), listener_(listener), report_(std::move(report)) {
    for (Result& finding : report_.results) {
      names_.insert(
          finding.case_id.substr(std::min(kFindingPrefix.size(), finding.case_id.size())));
      judge_finding(finding, hunt.plan.backends[0].expectations, report_.backends[0]);
    }
  }

  Report& report() { return report_; }
  const std::set<std::string>& names() const { return names_; }
  int64_t next_graph() const {
    return hunt_.shard.index - 1 + report_.hunt->graphs() * hunt_.shard.count;
  }

  void add(int64_t graph, Examination seen) {
    waiting_.emplace(graph, std::move(seen));
    while (auto next = waiting_.extract(next_graph())) {
      enter(next.key(), next.mapped());
      listener_.on_graph(report_);
    }
  }

  // Whatever is in the folder of findings and belongs to none of them.
  void remove_strays() const {
    if (!fs::is_directory(hunt_.findings_folder())) return;
    for (const fs::path& folder :
         std::set<fs::path>(fs::directory_iterator(hunt_.findings_folder()), {})) {
      const std::string name = folder.filename().string();
      if (!names_.contains(name) && is_folder_of_a_hunt(name)) remove_finding(folder);
    }
  }

 private:
  static bool is_folder_of_a_hunt(const std::string& name) {
    const auto starts_with = [&](Verdict verdict) {
      return name.starts_with(str(name_of(verdict), "-"));
    };
    return (name.starts_with('.') &&
            name.find_first_not_of("0123456789", 1) == std::string::npos) ||
           std::ranges::any_of(
               std::array{Verdict::Mismatch, Verdict::Error, Verdict::Crash, Verdict::Timeout},
               starts_with);
  }

  void enter(int64_t graph, Examination& seen) {
    // The worker may have begun before an earlier graph gave one of these names.
    const auto known = std::ranges::find_if(
        seen.names, [&](const std::string& name) { return names_.contains(name); });
    const std::string name = known != seen.names.end() ? *known
                             : seen.finding            ? seen.names.back()
                                                       : "";
    const std::string id = str(kFindingPrefix, name);
    const auto place = std::ranges::lower_bound(report_.results, id, {}, &Result::case_id);
    if (names_.contains(name)) {
      seen.fate = Fate::Failed;
      ++place->discovery.value().graphs;
      remove_finding(hunt_.pending_folder(graph));
    } else if (seen.finding) {
      const fs::path folder = hunt_.findings_folder() / name;
      fs::rename(hunt_.pending_folder(graph), folder);
      Result& finding = *report_.results.insert(place, std::move(*seen.finding));
      finding.case_id = id;
      finding.path = fs::canonical(folder).string();
      finding.repro = folder.string();
      judge_finding(finding, hunt_.plan.backends[0].expectations, report_.backends[0]);
      names_.insert(name);
      listener_.on_finding(finding);
    }
    ++report_.hunt->outcomes[name_of(seen.fate)];
    if (seen.fate == Fate::Lost)
      report_.hunt->losses.push_back(str("graph ", graph, ", ", seen.loss));
  }

  const Hunt& hunt_;
  const HuntListener& listener_;
  Report report_;
  std::set<std::string> names_;
  std::map<int64_t, Examination> waiting_;
};

Worker start_examiner(const Hunt& hunt) {
  const auto examiner = std::make_shared<Examiner>(hunt);
  const auto perform = [examiner](const std::string& text, const Worker::Tell& tell) {
    const Json request = Json::parse(text);
    Examination seen;
    try {
      seen = examiner->examine(request.at("graph"), request.at("known"));
    } catch (const UsageError&) {
      throw;
    } catch (const std::exception& error) {
      seen = {.fate = Fate::Lost, .loss = error.what()};
    }
    Json reply{{"fate", seen.fate}, {"names", seen.names}, {"loss", seen.loss}};
    if (seen.finding) reply["finding"] = to_json(*seen.finding);
    tell(to_text(reply));
  };
  return {to_json(std::vector{examiner->hunted().report}), perform};
}

Examination examination_in(const std::string& text) {
  const Json reply = Json::parse(text);
  Examination seen{.fate = reply.at("fate"), .names = reply.at("names"), .loss = reply.at("loss")};
  if (reply.contains("finding"))
    seen.finding = result_from_json(reply["finding"].get<std::string>());
  return seen;
}

Report first_report(const Hunt& hunt, const std::string& backends,
                    const std::optional<Report>& earlier) {
  Report start{.version = ONNX_PARITY_VERSION,
               .backends = backends_from_json(backends),
               .reference = hunt.plan.backends[hunt.plan.reference].spec,
               .flags = hunt.flags,
               .shard = hunt.shard,
               .is_complete = false,
               .hunt = HuntState{hunt.seed, settings_of(hunt)}};
  if (earlier) {
    require_same_hunt(*earlier, start);
    start.hunt = earlier->hunt;
    start.results = earlier->results;
  }
  return start;
}

}  // namespace

Report run_hunt(const Hunt& hunt, const std::optional<Report>& earlier,
                const HuntListener& listener) {
  const Clock::time_point end =
      hunt.budget ? deadline_after(*hunt.budget) : Clock::time_point::max();
  std::optional<Ledger> ledger;
  int64_t next = 0;
  Clock::time_point checkpoint = deadline_after(kBetweenCheckpoints);
  const auto enter = [&](int64_t graph, Examination seen) {
    // A signal to the whole group may have ended the backend under it.
    if (!listener.should_stop()) ledger->add(graph, std::move(seen));
    if (Clock::now() >= checkpoint) {
      write_reports(ledger->report(), hunt.out);
      checkpoint = deadline_after(kBetweenCheckpoints);
    }
    return std::nullopt;
  };
  Pool{.most_workers = hunt.plan.jobs,
       .tasks = hunt.count,
       .start_worker = [&] { return start_examiner(hunt); },
       .on_ready =
           [&](const std::string& backends) {
             ledger.emplace(hunt, first_report(hunt, backends, earlier), listener);
             write_reports(ledger->report(), hunt.out);
             ledger->remove_strays();
             next = ledger->next_graph();
           },
       .next_task = [&](bool is_ahead) -> std::optional<Task> {
         if (is_ahead || next >= hunt.count || Clock::now() >= end) return std::nullopt;
         const int64_t graph = std::exchange(next, next + hunt.shard.count);
         return Task{graph, to_text({{"graph", graph}, {"known", ledger->names()}})};
       },
       .on_message = [&](int64_t graph,
                         const std::string& text) { return enter(graph, examination_in(text)); },
       .on_lost =
           [&](int64_t graph, const WorkerLoss& loss) {
             return enter(graph, {.fate = Fate::Lost, .loss = loss.death.description});
           },
       .should_stop = [&] { return ledger && listener.should_stop(); }}
      .run();
  ledger->report().is_complete = !listener.should_stop();
  ledger->remove_strays();
  return std::move(ledger->report());
}

}  // namespace parity
