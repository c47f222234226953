#include "report/shards.h"

#include <algorithm>
#include <map>
#include <utility>

#include "files/files.h"
#include "report/digest.h"

namespace parity {
namespace {

using Shards = std::vector<ReportFile*>;

// Something that reports must have in common, and what one of them has for it.
struct Aspect {
  std::string name;
  std::string value;
};
using Aspects = std::vector<Aspect>;

std::string spelling(const BackendSpec& backend) {
  std::string text = backend_word(backend);
  for (const auto& [key, value] : backend.options) text += str(" ", key, "=", value);
  return text;
}

Aspects settings_of(const Report& report) {
  return {{"onnx-parity version", report.version},
          {"options", joined(shared_flags(report), " ")},
          {"reference", spelling(report.reference)},
          {"hunt", report.hunt ? "settings " + report.hunt->settings : "none"}};
}

// Drivers are left out: a fleet's OpenBLAS names each machine's processor.
Aspects run_of(const Report& report) {
  Aspects aspects = settings_of(report);
  aspects.push_back({"seed", report.hunt ? str(report.hunt->seed) : ""});
  aspects.push_back({"number of shards", str(report.shard.count)});
  aspects.push_back(
      {"cases", str(report.case_list.count, " with fingerprint ", report.case_list.fingerprint)});
  std::vector<std::string> names;
  names.reserve(report.backends.size());
  for (const BackendReport& backend : report.backends) names.push_back(spelling(backend.spec));
  aspects.push_back({"backends", joined(names, ", ")});
  for (const BackendReport& backend : report.backends) {
    aspects.push_back({"device for " + backend.spec.name, backend.info.device.name});
    aspects.push_back({"storage for " + backend.spec.name, storage_text(backend.info.storage)});
    aspects.push_back({"precision for " + backend.spec.name, str(name_of(backend.precision))});
  }
  return aspects;
}

std::optional<std::string> mismatch(const ReportFile& a, const ReportFile& b,
                                    Aspects (*aspects_of)(const Report&)) {
  const Aspects ours = aspects_of(a.report);
  const Aspects theirs = aspects_of(b.report);
  const auto [our, their] = std::ranges::mismatch(ours, theirs, {}, &Aspect::value, &Aspect::value);
  if (our == ours.end() || their == theirs.end()) return std::nullopt;
  return str(a.path, " and ", b.path, " differ in their ", our->name, ": \"", our->value,
             "\" and \"", their->value, '"');
}

void require_each_once(const Shards& shards, const std::vector<Shards>& runs) {
  const ReportFile& first = *shards.front();
  const int count = first.report.shard.count;
  std::map<int, const ReportFile*> by_index;
  for (const ReportFile* file : shards) {
    const auto [earlier, is_new] = by_index.emplace(file->report.shard.index, file);
    require<UsageError>(is_new, "shard ", earlier->first, "/", count,
                        " is repeated: ", earlier->second->path, " and ", file->path);
  }
  if (std::ssize(shards) == count) return;

  // Two partial runs are most likely one run whose shards were not started alike.
  for (const Shards& other : runs) {
    if (&other == &shards || std::ssize(other) >= other.front()->report.shard.count) continue;
    fail<UsageError>("mismatched shards: ", *mismatch(first, *other.front(), run_of));
  }
  constexpr size_t kNamed = 10;
  std::vector<std::string> missing;
  for (int index = 1; index <= count && missing.size() < kNamed; ++index) {
    if (!by_index.contains(index)) missing.push_back(str(index, "/", count));
  }
  const size_t total = count - shards.size();
  fail<UsageError>("the run of ", first.path, " is missing ", counted(total, "shard"), ": ",
                   joined(missing, ", "), total > kNamed ? ", ..." : "");
}

void require_whole(const ReportFile& file) {
  const Report& report = file.report;
  const CaseList held = case_list_of(case_ids(report));
  const bool lists_its_cases =
      report.shard.count == 1 && !report.hunt && !report.case_list.fingerprint.empty();
  require<UsageError>(!lists_its_cases || held == report.case_list, file.path,
                      " does not hold the ", counted(report.case_list.count, "case"),
                      " of its run: it has ", held.count);
  const int64_t count = std::ssize(report.results);
  require<UsageError>(report.shard.count > 1 || report.written_results.value_or(count) == count,
                      file.path, " does not hold the ",
                      counted(report.written_results.value_or(0), "result"), " of its run: it has ",
                      count);
}

// Keeps the one from the earliest graph, as a hunt in one piece does.
void drop_repeated_findings(std::vector<Result>& results) {
  std::map<std::string, Result> firsts;
  for (const Result& result : results) {
    require<UsageError>(result.discovery.has_value(), result.case_id, " is no finding of a hunt");
    const auto [first, is_new] = firsts.emplace(result.case_id, result);
    if (is_new) continue;
    const int64_t graphs = first->second.discovery->graphs + result.discovery->graphs;
    if (result.discovery->graph < first->second.discovery->graph) first->second = result;
    first->second.discovery->graphs = graphs;
  }
  results.clear();
  for (auto& [id, result] : firsts) results.push_back(std::move(result));
}

ReportFile join(Shards shards) {
  std::ranges::sort(shards, {}, [](const ReportFile* file) { return file->report.shard.index; });
  std::vector<Result> results;
  for (ReportFile* file : shards)
    std::ranges::move(std::exchange(file->report.results, {}), std::back_inserter(results));
  ReportFile whole = *shards.front();
  Report& report = whole.report;
  report.shard = {};
  report.results = std::move(results);
  for (size_t i = 0; i < report.backends.size(); ++i) {
    std::set<std::string> drivers;
    for (const ReportFile* file : shards)
      drivers.insert(file->report.backends[i].info.device.driver);
    report.backends[i].info.device.driver = joined({drivers.begin(), drivers.end()}, "; ");
  }
  if (report.hunt) {
    for (size_t i = 1; i < shards.size(); ++i) add_outcomes(*shards[i]->report.hunt, *report.hunt);
    drop_repeated_findings(report.results);
    return whole;
  }

  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const Result& result : report.results) {
    require<UsageError>(seen.emplace(result.case_id, result.backend).second, result.case_id,
                        " is in two shards of the run of ", whole.path);
  }
  const CaseList held = case_list_of(case_ids(report));
  // A report from another program may not say what its run's cases were.
  const CaseList wanted = report.case_list.fingerprint.empty() ? held : report.case_list;
  require<UsageError>(held == wanted && seen.size() == held.count * report.backends.size(),
                      "the shards of the run of ", whole.path, " do not hold its ",
                      counted(wanted.count, "case"), " on every backend: they have ",
                      counted(seen.size(), "result"), " for ", counted(held.count, "case"));
  return whole;
}

}  // namespace

std::optional<std::string> setting_mismatch(const ReportFile& a, const ReportFile& b) {
  return mismatch(a, b, settings_of);
}

std::vector<ReportFile> join_shards(std::vector<ReportFile> files) {
  std::vector<Shards> runs;
  for (ReportFile& file : files) {
    auto run = std::ranges::find_if(runs, [&](const Shards& shards) {
      return file.report.shard.count > 1 && !mismatch(*shards.front(), file, run_of);
    });
    if (run == runs.end()) run = runs.emplace(run);
    run->push_back(&file);
  }
  for (const Shards& shards : runs) {
    require_each_once(shards, runs);
    for (const ReportFile* file : shards) require_whole(*file);
  }
  std::vector<ReportFile> wholes;
  wholes.reserve(runs.size());
  for (const Shards& shards : runs)
    wholes.push_back(shards.size() == 1 ? std::move(*shards.front()) : join(shards));
  return wholes;
}

void add_outcomes(const HuntState& part, HuntState& whole) {
  for (const auto& [outcome, count] : part.outcomes) whole.outcomes[outcome] += count;
  whole.losses.insert(whole.losses.end(), part.losses.begin(), part.losses.end());
}

std::set<std::string> case_ids(const Report& report) {
  std::set<std::string> ids;
  for (const Result& result : report.results) ids.insert(result.case_id);
  return ids;
}

}  // namespace parity
