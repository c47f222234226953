#include "report/merge.h"

#include <algorithm>
#include <map>

#include "report/digest.h"
#include "report/report_json.h"
#include "report/shards.h"

namespace parity {
namespace {

// One backend of the merged report.
struct MergedBackend {
  BackendReport backend;                        // It always has an origin.
  std::map<std::string_view, Result*> results;  // In their runs, since a result is large.

  // Runs of one backend on one device, over different cases, make one column.
  bool continues_in(const MergedBackend& other) const {
    const BackendReport& next = other.backend;
    return backend.spec == next.spec && backend.info.device.name == next.info.device.name &&
           backend.info.device.driver == next.info.device.driver &&
           storage_text(backend.info.storage) == storage_text(next.info.storage) &&
           backend.precision == next.precision && backend.origin->flags == next.origin->flags &&
           std::ranges::none_of(other.results,
                                [&](const auto& entry) { return results.contains(entry.first); });
  }
};

// Timings make the results of two runs differ, so equal ones are one run given twice.
bool is_copy(const Report& a, const Report& b) {
  if (a.hunt && a.hunt->seed != b.hunt->seed) return false;
  return a.results.size() == b.results.size() && to_json(a.backends) == to_json(b.backends) &&
         std::ranges::equal(a.results, b.results, [](const Result& x, const Result& y) {
           return to_json(x) == to_json(y);
         });
}

void require_compatible(const std::vector<ReportFile>& runs) {
  for (auto run = runs.begin(); run != runs.end(); ++run) {
    if (const auto problem = setting_mismatch(runs.front(), *run)) {
      fail<UsageError>("mismatched runs: ", *problem);
    }
    for (auto earlier = runs.begin(); earlier != run; ++earlier) {
      require<UsageError>(!is_copy(earlier->report, run->report),
                          "a run is repeated: ", earlier->path, " and ", run->path);
    }
  }
}

void add_columns(Report& run, std::vector<MergedBackend>& columns) {
  std::map<std::string, decltype(MergedBackend::results)> by_backend;
  for (Result& result : run.results) by_backend[result.backend][result.case_id] = &result;
  for (BackendReport& backend : run.backends) {
    if (!backend.origin) backend.origin = {backend.spec.name, run.flags};
    MergedBackend column{backend, std::move(by_backend[backend.spec.name])};
    const auto earlier = std::ranges::find_if(
        columns, [&](const MergedBackend& c) { return c.continues_in(column); });
    if (earlier == columns.end()) {
      columns.push_back(std::move(column));
    } else {
      earlier->results.merge(column.results);
    }
  }
}

// Backends of one name become NAME@DEVICE, or NAME#1 and NAME#2 where the device is the same too.
void make_names_distinct(std::vector<MergedBackend>& columns) {
  std::map<std::string, std::set<std::string>> devices;
  for (const MergedBackend& column : columns) {
    devices[column.backend.spec.name].insert(column.backend.info.device.name);
  }
  std::map<std::string, int> uses;
  for (MergedBackend& column : columns) {
    std::string& name = column.backend.spec.name;
    if (devices[name].size() > 1) name += "@" + column.backend.info.device.name;
    ++uses[name];
  }
  for (MergedBackend& column : columns) {
    std::string& name = column.backend.spec.name;
    if (uses[name] == 1) continue;
    int number = 1;
    while (!uses.emplace(str(name, "#", number), 1).second) ++number;
    name += str("#", number);
  }
}

}  // namespace

Report merge_reports(std::vector<ReportFile> files) {
  std::set<StaleEntry> stale;
  for (const auto& [path, report] : files) {
    require<UsageError>(report.is_complete, path, " is incomplete: its run was stopped early");
    stale.insert(report.stale_entries.begin(), report.stale_entries.end());
  }
  std::vector<ReportFile> runs = join_shards(std::move(files));
  require_compatible(runs);

  const Report& first = runs.at(0).report;
  Report merged{.version = first.version,
                .reference = first.reference,
                .flags = first.flags,
                .onnx_ops = first.onnx_ops,
                .hunt = first.hunt};
  for (size_t i = 1; merged.hunt && i < runs.size(); ++i)
    add_outcomes(*runs[i].report.hunt, *merged.hunt);
  std::vector<MergedBackend> columns;
  merged.stale_entries.assign(stale.begin(), stale.end());
  for (ReportFile& run : runs) add_columns(run.report, columns);
  make_names_distinct(columns);
  std::vector<Result*> all;
  for (auto& [backend, results] : columns) {
    if (backend.origin->name == backend.spec.name && backend.origin->flags == merged.flags) {
      backend.origin.reset();
    }
    merged.backends.push_back(backend);
    for (auto& [id, result] : results) {
      result->backend = backend.spec.name;
      all.push_back(result);
    }
  }
  require<UsageError>(merged.hunt || !all.empty(),
                      "no case was found: the reports hold no results");
  std::ranges::stable_sort(all, {}, &Result::case_id);
  merged.results.reserve(all.size());
  for (Result* result : all) merged.results.push_back(std::move(*result));
  merged.case_list = case_list_of(case_ids(merged));
  return merged;
}

}  // namespace parity
