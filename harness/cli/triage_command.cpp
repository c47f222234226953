#include <iostream>

#include "cli/planning.h"
#include "report/escape.h"
#include "report/forms.h"
#include "run/triage_run.h"

namespace parity {

int triage_command(const RunArguments& arguments) {
  require<UsageError>(arguments.backends.backends.size() == 1, "triage takes one --backend");
  Plan plan = make_plan(arguments);
  require<UsageError>(plan.cases.size() == 1, "triage takes one case, and ", plan.cases.size(),
                      " were found");
  if (std::exchange(plan.checks_gradients, false)) std::cerr << "Only `run` checks gradients.\n";
  fs::create_directories(arguments.out);

  Report report = run_triage(plan, arguments.out / "repro");
  report.flags = result_flags(arguments);
  write_reports(report, arguments.out);
  const Result& result = report.results.front();
  std::cout << triage_summary(result) << "Reports are in " << printable(arguments.out.string())
            << '\n';
  return result.is_as_expected() ? kAsExpected : kUnexpected;
}

}  // namespace parity
