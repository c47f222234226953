#include <iostream>

#include "cli/planning.h"
#include "cli/progress.h"
#include "cli/stop_signal.h"
#include "commands/run/run.h"
#include "report/digest.h"
#include "report/escape.h"
#include "report/forms.h"

namespace parity {
namespace {

constexpr size_t kMostIdsShown = 5;

// They may be for another run that shares the file, so they fail nothing.
void mention_unused_entries(const Plan& plan) {
  for (size_t i = 0; i < plan.reported; ++i) {
    const Expectations& expectations = plan.backends[i].expectations;
    std::vector<std::string> ids = expectations.listed(plan.case_index, Whereabouts::Elsewhere);
    if (ids.empty()) continue;
    const std::string more =
        ids.size() > kMostIdsShown ? str(" and ", ids.size() - kMostIdsShown, " more") : "";
    ids.resize(std::min(ids.size(), kMostIdsShown));
    std::cerr << printable(str(expectations.path().filename().string(),
                               " lists cases that this run did not find: ", joined(ids, ", "),
                               more))
              << ".\n";
  }
}

// --grad on backends that have no tape would otherwise look like a check that passed.
void mention_unchecked_gradients(const Report& report) {
  const auto differentiates = [](const BackendReport& backend) {
    return backend.spec.spec.starts_with("autodiff-");
  };
  if (std::ranges::none_of(report.backends, differentiates))
    std::cerr << "--grad checked nothing: no backend of this run is an autodiff- one.\n";
}

}  // namespace

int run_command(const RunArguments& arguments) {
  Plan plan = make_plan(arguments);
  mention_unused_entries(plan);
  catch_stop_signals();
  {
    const FolderLock lock(arguments.out);
    write_unfinished_reports(arguments.out);
  }
  std::optional<UpdateChoices> update;
  if (arguments.update.is_wanted) update = {arguments.update.reason, arguments.update.groups};
  Report report;
  {
    Progress progress(plan.cases.size() * plan.reported);
    report = run_plan(plan, update,
                      {[&](const Result& result) { progress.add(result); }, has_stop_signal,
                       [&](const std::string& text) { progress.note(text); }});
  }
  if (update && !report.is_complete)
    std::cerr << "The run was stopped early, so the known failures stay as they were.\n";
  report.flags = result_flags(arguments);
  report.shard = parse_shard(arguments.shard);
  if (arguments.grad) mention_unchecked_gradients(report);
  {
    const FolderLock lock(arguments.out);
    write_reports(report, arguments.out);
  }
  std::cout << terminal_summary(report) << "Reports are in " << printable(arguments.out.string())
            << '\n'
            << std::flush;
  obey_stop_signal();
  return report.is_as_expected() ? kAsExpected : kUnexpected;
}

}  // namespace parity
