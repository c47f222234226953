#include <iostream>

#include "cli/commands.h"
#include "report/escape.h"
#include "report/forms.h"
#include "report/merge.h"
#include "report/report_json.h"
#include "run/registry.h"
#include "run/update.h"

namespace parity {

namespace {

void update_from(Report& report, const MergeArguments& arguments) {
  const fs::path folder = arguments.expected.value_or(bundle_folder() / "expected");
  std::vector<Expectations> files;
  for (const BackendReport& backend : report.backends) {
    BackendSpec spec = backend.spec;
    if (backend.origin) spec.name = backend.origin->name;
    Expectations file(folder, spec.name, family_name(spec));
    require<UsageError>(std::ranges::count(files, file.path(), &Expectations::path) == 0,
                        "two of the backends share ", file.path().string(),
                        ": update from one device's reports at a time");
    files.push_back(std::move(file));
  }
  for (size_t i = 0; i < files.size(); ++i) {
    update_known_failures(report, report.backends[i], files[i],
                          {arguments.update.reason, arguments.update.groups});
  }
  report.stale_entries.clear();
}

}  // namespace

int merge_command(const MergeArguments& arguments) {
  // Unless they are among those to merge, the last reports must not outlive a failure here.
  const auto is_in_out = [&](const fs::path& given) {
    std::error_code absent;
    return fs::equivalent(report_file(given), arguments.out / "report.json", absent);
  };
  if (fs::exists(arguments.out / "report.json") &&
      std::ranges::none_of(arguments.reports, is_in_out)) {
    const FolderLock lock(arguments.out);
    write_unfinished_reports(arguments.out);
  }
  std::vector<ReportFile> files;
  for (const fs::path& given : arguments.reports) {
    const fs::path path = report_file(given);
    files.push_back({path.string(), read_report(path)});
  }
  Report report = merge_reports(files);
  if (arguments.update.is_wanted) update_from(report, arguments);
  const FolderLock lock(arguments.out);
  write_reports(report, arguments.out);
  std::cout << terminal_summary(report) << "Reports are in " << printable(arguments.out.string())
            << '\n';
  return report.is_as_expected() ? kAsExpected : kUnexpected;
}

}  // namespace parity
