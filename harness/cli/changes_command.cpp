#include <iostream>

#include "cli/commands.h"
#include "report/changes.h"
#include "report/report_json.h"

namespace parity {

int changes_command(const ChangesArguments& arguments) {
  const Report old_report = read_report(report_file(arguments.old_report));
  const Report new_report = read_report(report_file(arguments.new_report));
  const Changes changes = changes_between(old_report, new_report);
  std::cout << (arguments.format == "markdown" ? changes_markdown(changes) : changes_text(changes));
  // Exit status 0 would then vouch for results that nobody looked at.
  require<UsageError>(!old_report.results.empty() && !new_report.results.empty() &&
                          changes.added < std::ssize(new_report.results),
                      "the reports have no case and backend in common");
  require<UsageError>(old_report.is_complete && new_report.is_complete,
                      new_report.is_complete ? arguments.old_report : arguments.new_report,
                      " is incomplete: its run was stopped early");
  const bool lacks_results = !changes.missing.empty() && !arguments.allows_missing;
  return changes.regressions.empty() && !lacks_results ? kAsExpected : kUnexpected;
}

}  // namespace parity
