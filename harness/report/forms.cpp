#include "report/forms.h"

#include "report/report_json.h"

namespace parity {

void write_reports(const Report& report, const fs::path& folder) {
  const std::string json = to_json(report);
  write_file(folder / "report.json", json);
  write_file(folder / "report.html", report_html(report, json));
  write_file(folder / "junit.xml", junit_xml(report));
  write_file(folder / "matrix.md", matrix_markdown(report));
  write_file(folder / "matrix.csv", matrix_csv(report));
  write_file(folder / "summary.md", summary_markdown(report));
}

}  // namespace parity
