#include <iostream>

#include "cli/commands.h"
#include "commands/hunt/known_findings.h"
#include "execution/registry.h"
#include "known/update.h"
#include "report/escape.h"
#include "report/forms.h"
#include "report/merge.h"
#include "report/report_json.h"

namespace parity {

namespace {

void update_from(Report& report, const MergeArguments& arguments) {
  const auto names_folder = [](const std::string& flag) { return flag.starts_with("--expected="); };
  require<UsageError>(arguments.expected || std::ranges::none_of(report.flags, names_folder),
                      "the runs had their own known failures: give --expected here too");
  fs::path folder = arguments.expected.value_or(bundle_folder() / "expected");
  if (report.hunt) folder /= kKnownFindingsFolder;
  std::vector<Expectations> files;
  for (const BackendReport& backend : report.backends) {
    BackendSpec spec = backend.spec;
    if (backend.origin) spec.name = backend.origin->name;
    Expectations file(folder, known_failures_name(spec), family_name(spec));
    require<UsageError>(std::ranges::count(files, file.path(), &Expectations::path) == 0,
                        "two of the backends share ", file.path().string(),
                        ": update from one device's reports at a time");
    files.push_back(std::move(file));
  }
  for (size_t i = 0; i < files.size(); ++i) {
    if (report.hunt) {
      update_known_findings(report, report.backends[i], files[i], arguments.update.reason);
    } else {
      update_known_failures(report, report.backends[i], files[i],
                            {arguments.update.reason, arguments.update.groups});
    }
  }
  report.stale_entries.clear();
}

}  // namespace

int merge_command(const MergeArguments& arguments) {
  std::vector<ReportFile> files;
  for (const fs::path& given : arguments.reports) {
    const fs::path path = report_file(given);
    files.push_back({path.string(), read_report(path)});
  }
  Report report = merge_reports(std::move(files));
  if (arguments.update.is_wanted) update_from(report, arguments);
  const FolderLock lock(arguments.out);
  write_reports(report, arguments.out);
  std::cout << terminal_summary(report) << "Reports are in " << printable(arguments.out.string())
            << '\n';
  return report.is_as_expected() ? kAsExpected : kUnexpected;
}

}  // namespace parity
