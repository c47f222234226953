#include "report/forms.h"

#include "report/report_json.h"

namespace parity {

void write_reports(const Report& report, const fs::path& folder) {
  const std::string json = to_json(report);
  write_files({{folder / "report.json", json},
               {folder / "report.html", report_html(report, json)},
               {folder / "junit.xml", junit_xml(report)},
               {folder / "matrix.md", matrix_markdown(report)},
               {folder / "matrix.csv", matrix_csv(report)},
               {folder / "summary.md", summary_markdown(report)}});
}

}  // namespace parity
