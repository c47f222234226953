#include "report/forms.h"

#include <future>

#include "report/report_json.h"

namespace parity {

constexpr std::array kReportFiles{"report.json", "report.html", "junit.xml",      "matrix.md",
                                  "matrix.csv",  "summary.md",  "annotations.txt"};

void write_reports(const Report& report, const fs::path& folder) {
  auto encoding =
      std::async(std::launch::async | std::launch::deferred, [&] { return to_json(report); });
  std::array<std::string, kReportFiles.size()> texts{"",
                                                     "",
                                                     junit_xml(report),
                                                     matrix_markdown(report),
                                                     matrix_csv(report),
                                                     summary_markdown(report),
                                                     github_annotations(report)};
  texts[0] = encoding.get();
  texts[1] = report_html(report, texts[0]);
  std::vector<FileContent> files;
  files.reserve(texts.size());
  for (const std::string& text : texts)
    files.push_back({folder / kReportFiles[files.size()], text});
  write_files(files);
}

void write_unfinished_reports(const fs::path& folder) {
  try {
    write_reports({.is_complete = false}, folder);
  } catch (const Error&) {
    // A full disk still lets the old ones be removed.
    std::error_code ignored;
    for (const char* name : kReportFiles) fs::remove(folder / name, ignored);
    throw;
  }
}

}  // namespace parity
