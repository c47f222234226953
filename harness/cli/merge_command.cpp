#include <iostream>

#include "cli/commands.h"
#include "report/escape.h"
#include "report/forms.h"
#include "report/merge.h"
#include "report/report_json.h"

namespace parity {

int merge_command(const MergeArguments& arguments) {
  std::vector<ReportFile> files;
  for (const fs::path& given : arguments.reports) {
    const fs::path path = report_file(given);
    files.push_back({path.string(), read_report(path)});
  }
  const Report report = merge_reports(files);
  write_reports(report, arguments.out);
  std::cout << terminal_summary(report) << "Reports are in " << printable(arguments.out.string())
            << '\n';
  return report.is_as_expected() ? kAsExpected : kUnexpected;
}

}  // namespace parity
