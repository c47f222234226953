#include "commands/run/run.h"

#include <onnx/defs/schema.h>

#include <map>

#include "commands/run/dispatch.h"
#include "known/update.h"

namespace parity {

std::vector<std::string> onnx_ops() {
  std::set<std::string> ops;
  for (const onnx::OpSchema& schema : onnx::OpSchemaRegistry::get_all_schemas()) {
    ops.insert(schema.domain().empty() ? schema.Name() : schema.domain() + "." + schema.Name());
  }
  return {ops.begin(), ops.end()};
}

Report run_plan(Plan& plan, const std::optional<UpdateChoices>& update,
                const RunListener& listener) {
  // This also loads ONNX's schemas, so that workers inherit them.
  Report report{.version = ONNX_PARITY_VERSION,
                .reference = plan.backends[plan.reference].spec,
                .case_list = plan.case_list,
                .onnx_ops = onnx_ops()};
  std::map<std::pair<size_t, size_t>, Result> results;
  std::vector<Expectations> as_updated;
  for (size_t i = 0; i < plan.reported; ++i) {
    as_updated.push_back(plan.backends[i].expectations);
    if (update) check_writable(as_updated.back().path());
  }
  const auto on_ready = [&](const std::vector<BackendReport>& backends) {
    report.backends.assign(backends.begin(),
                           backends.begin() + static_cast<int64_t>(plan.reported));
  };
  const auto on_result = [&](size_t case_index, size_t backend, Result result) {
    const std::string& device = report.backends[backend].info.device.name;
    // For the listener alone. The files are written once the run is known to be whole.
    if (update) as_updated[backend].update(result, device, update->reason);
    as_updated[backend].judge(result, device);
    listener.on_result(result);
    if (update) plan.backends[backend].expectations.judge(result, device);
    results[{case_index, backend}] = std::move(result);
  };
  run_in_workers(plan, {on_ready, on_result, listener.should_stop, listener.on_progress});

  std::set<StaleEntry> stale;
  for (size_t i = 0; i < plan.reported; ++i) {
    const Expectations& expectations = plan.backends[i].expectations;
    for (const std::string& id : expectations.listed(plan.case_index, Whereabouts::Gone))
      stale.insert({expectations.path().filename().string(), id});
  }
  report.stale_entries.assign(stale.begin(), stale.end());
  for (auto& [position, result] : results) report.results.push_back(std::move(result));
  report.is_complete = report.results.size() == plan.cases.size() * plan.reported;
  if (!update || !report.is_complete) return report;
  for (size_t i = 0; i < plan.reported; ++i)
    update_known_failures(report, report.backends[i], plan.backends[i].expectations, *update);
  report.stale_entries.clear();
  return report;
}

std::vector<CaseRef> select_shard(const std::vector<CaseRef>& cases, Shard shard) {
  std::vector<CaseRef> selected;
  for (size_t i = shard.index - 1; i < cases.size(); i += shard.count) selected.push_back(cases[i]);
  return selected;
}

}  // namespace parity
