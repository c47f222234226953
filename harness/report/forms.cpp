#include "report/forms.h"

#include "report/report_json.h"

namespace parity {

void write_reports(const Report& report, const fs::path& folder) {
  write_file(folder / "report.json", to_json(report));
  write_file(folder / "junit.xml", junit_xml(report));
  write_file(folder / "matrix.md", matrix_markdown(report));
}

}  // namespace parity
