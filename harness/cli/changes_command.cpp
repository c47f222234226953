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
  require<UsageError>(changes.added < std::ssize(new_report.results) || old_report.results.empty(),
                      "the reports have no case and backend in common");
  return changes.regressions.empty() ? kAsExpected : kUnexpected;
}

}  // namespace parity
