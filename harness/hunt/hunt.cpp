#include "hunt/hunt.h"

#include "hunt/finding_files.h"
#include "hunt/known_findings.h"
#include "hunt/workers.h"
#include "report/forms.h"

namespace parity {
namespace {

constexpr Seconds kBetweenCheckpoints{15};

std::string settings_of(const Hunt& hunt) {
  std::string text = str(hunt.library.fingerprint(), hunt.is_strict);
  for (const WitnessChoice& witness : hunt.witnesses) text += " " + witness.spec.spec;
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
      seen.fate = fate::kFailed;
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
    ++report_.hunt->outcomes[seen.fate];
  }

  const Hunt& hunt_;
  const HuntListener& listener_;
  Report report_;
  std::set<std::string> names_;
  std::map<int64_t, Examination> waiting_;
};

}  // namespace

Report run_hunt(const Hunt& hunt, const std::optional<Report>& earlier,
                const HuntListener& listener) {
  const Clock::time_point end =
      hunt.budget ? deadline_after(*hunt.budget) : Clock::time_point::max();
  std::optional<HuntWorkers> workers(hunt);
  Report start{.version = ONNX_PARITY_VERSION,
               .backends = {workers->backend()},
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
  Ledger ledger(hunt, std::move(start), listener);
  write_reports(ledger.report(), hunt.out);
  ledger.remove_strays();

  Clock::time_point checkpoint = deadline_after(kBetweenCheckpoints);
  for (int64_t next = ledger.next_graph(); !listener.should_stop();) {
    const bool is_in_time = Clock::now() < end;
    for (; is_in_time && next < hunt.count && workers->has_idle(); next += hunt.shard.count)
      workers->assign(next, ledger.names());
    if (!workers->has_busy()) {
      ledger.report().is_complete = true;
      break;
    }
    auto done = workers->await();
    // A signal to the whole group may have ended the backend under it.
    if (done && !listener.should_stop()) ledger.add(done->first, std::move(done->second));
    if (Clock::now() < checkpoint) continue;
    write_reports(ledger.report(), hunt.out);
    checkpoint = deadline_after(kBetweenCheckpoints);
  }
  workers.reset();
  ledger.remove_strays();
  return std::move(ledger.report());
}

}  // namespace parity
