#include <iostream>

#include "cli/planning.h"
#include "cli/progress.h"
#include "commands/triage/triage.h"
#include "report/escape.h"
#include "report/forms.h"

namespace parity {

int triage_command(const RunArguments& arguments) {
  require<UsageError>(arguments.backends.backends.size() == 1, "triage takes one --backend");
  Plan plan = make_plan(arguments);
  require<UsageError>(plan.cases.size() == 1, "triage takes one case, and ", plan.cases.size(),
                      " were found");
  if (std::exchange(plan.checks_gradients, false)) std::cerr << "Only `run` checks gradients.\n";
  // Held throughout, since the minimal case belongs with the reports.
  const FolderLock lock(arguments.out);
  write_unfinished_reports(arguments.out);

  Report report;
  {
    Progress progress(1);
    report = run_triage(plan, arguments.out / "repro",
                        [&](const std::string& text) { progress.note(text); });
  }
  report.flags = result_flags(arguments);
  write_reports(report, arguments.out);
  const Result& result = report.results.front();
  std::cout << triage_summary(result) << "Reports are in " << printable(arguments.out.string())
            << '\n';
  return result.is_as_expected() ? kAsExpected : kUnexpected;
}

}  // namespace parity
