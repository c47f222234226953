#include "run/run.h"

#include <onnx/defs/schema.h>

#include <map>

#include "run/pool.h"

namespace parity {

Report run_plan(Plan& plan, bool update_expected, const RunListener& listener) {
  // Loads ONNX's schemas now, so that workers inherit them.
  onnx::OpSchemaRegistry::Schema("Add");

  Report report{.reference = plan.entrants[plan.reference].spec};
  std::map<std::pair<size_t, size_t>, Result> results;
  const auto on_ready = [&](const std::vector<BackendReport>& entrants) {
    report.backends.assign(entrants.begin(),
                           entrants.begin() + static_cast<int64_t>(plan.reported));
  };
  const auto on_result = [&](size_t case_index, size_t backend, Result result) {
    Expectations& expectations = plan.entrants[backend].expectations;
    const std::string& device = report.backends[backend].info.device.name;
    if (update_expected) expectations.update(result, device);
    expectations.judge(result, device);
    listener.on_result(result);
    results[{case_index, backend}] = std::move(result);
  };
  run_in_workers(plan, {on_ready, on_result, listener.should_stop});

  for (const Entrant& entrant : plan.entrants) entrant.expectations.save();
  for (auto& [position, result] : results) report.results.push_back(std::move(result));
  report.is_complete = report.results.size() == plan.cases.size() * plan.reported;
  return report;
}

std::vector<CaseRef> select_shard(const std::vector<CaseRef>& cases, Shard shard) {
  std::vector<CaseRef> selected;
  for (size_t i = shard.index - 1; i < cases.size(); i += shard.count) selected.push_back(cases[i]);
  return selected;
}

}  // namespace parity
