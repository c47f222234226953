#include <iostream>

#include "cli/planning.h"
#include "cli/progress.h"
#include "commands/run/run.h"
#include "execution/adapters.h"
#include "execution/onnxruntime.h"
#include "report/digest.h"
#include "report/escape.h"
#include "report/forms.h"
#include "report/report_json.h"
#include "report/scoreboard.h"

namespace parity {
namespace {

std::string how_attached(const BackendSpec& backend) {
  if (is_onnxruntime(backend.spec)) return "C++, plugin";
  const std::string spec = resolve_adapter(backend).spec;
  const std::string kind =
      spec.find(':') == std::string::npos ? "" : spec.substr(0, spec.find(':'));
  for (const Adapter& adapter : known_adapters()) {
    if (adapter.backend.name == backend.spec && !adapter.language.empty())
      return adapter.language + ", " + kind;
  }
  return kind.empty() ? "built in" : kind;
}

std::vector<std::string> installed_runtimes() {
  std::vector<std::string> names{"onnxruntime"};
  for (const Adapter& adapter : known_adapters()) {
    if (!adapter.is_rewriter) names.push_back(adapter.backend.name);
  }
  std::ranges::copy(installed_providers(), std::back_inserter(names));
  std::ranges::sort(names);
  return names;
}

// The same cases and flags, on the same backend. Whether the runtime is still the same is the
// user's to know.
std::optional<Report> finished_run(const Plan& plan, const RunArguments& arguments,
                                   const fs::path& folder) {
  if (!fs::exists(folder / "report.json")) return std::nullopt;
  Report report = read_report(folder / "report.json");
  const bool is_same = report.is_complete && report.flags == result_flags(arguments) &&
                       report.case_list == plan.case_list && report.backends.size() == 1 &&
                       report.backends[0].spec == plan.backends[0].spec;
  return is_same ? std::optional(std::move(report)) : std::nullopt;
}

Report run_runtime(Plan plan, const RunArguments& arguments) {
  std::string name = plan.backends[0].spec.name;
  std::ranges::replace(name, '/', '_');
  const fs::path folder = arguments.out / "runs" / name;
  if (auto earlier = arguments.resumes ? finished_run(plan, arguments, folder) : std::nullopt)
    return *earlier;
  const FolderLock lock(folder);
  write_unfinished_reports(folder);
  Progress progress(plan.cases.size());
  // Every failure is unexpected here, and none needs a line of its own.
  Report report = run_plan(plan, std::nullopt, {[&](const Result&) { progress.add({}); }});
  report.flags = result_flags(arguments);
  write_reports(report, folder);
  return report;
}

void score(const RunArguments& chosen, bool are_named, const std::vector<std::string>& parts) {
  const Plan all = make_plan(chosen);
  const std::vector<WrongCases> wrong =
      read_wrong_cases(bundle_folder() / "expected/scoreboard/wrong_cases.json");

  std::vector<RuntimeRun> runs;
  for (size_t i = 0; i < all.reported; ++i) {
    const BackendSpec& spec = all.backends[i].spec;
    Plan plan = all;
    plan.backends = {{spec}};
    if (i != all.reference) plan.backends.push_back({all.backends[all.reference].spec});
    plan.reported = 1;
    plan.reference = plan.backends.size() - 1;
    std::cerr << printable(spec.name) << '\n';
    try {
      runs.push_back({run_runtime(std::move(plan), chosen), how_attached(spec)});
    } catch (const UsageError& error) {
      if (are_named) throw;
      std::cout << "Left out: " << printable(error.what()) << '\n';
    }
  }
  require<UsageError>(!runs.empty(), "no runtime could start");
  std::vector<std::string> paths(chosen.paths.begin(), chosen.paths.end());
  write_scoreboard(runs, joined(paths, ", "), wrong, parts, chosen.out);
  std::cout << "The scoreboard of " << counted(runs.size(), "backend") << " is in "
            << printable(chosen.out.string()) << '\n';
}

}  // namespace

int scoreboard_command(const RunArguments& arguments) {
  RunArguments chosen = arguments;
  const bool are_named = !chosen.backends.backends.empty();
  if (!are_named) chosen.backends.backends = installed_runtimes();
  std::vector<std::string> parts;
  if (chosen.paths.empty()) {
    chosen.paths = {"onnx/node"};
    // A choice of cases is meant for those, and might leave another part empty.
    const auto& [filters, ops, types, opsets] = chosen.choices;
    if (filters.empty() && ops.empty() && types.empty() && opsets.empty())
      parts = {kMicrosoftSuite};
  }
  score(chosen, are_named, parts);
  for (const std::string& part : parts) {
    chosen.paths = {part};
    chosen.out = arguments.out / part;
    score(chosen, are_named, {});
  }
  return kAsExpected;
}

}  // namespace parity
