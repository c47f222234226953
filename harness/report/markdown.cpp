#include <sstream>

#include "report/digest.h"
#include "report/escape.h"
#include "report/forms.h"
#include "report/matrix.h"

namespace parity {
namespace {

using Row = std::vector<std::string>;

void print_table(std::ostream& out, const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    for (const std::string& cell : row) out << "| " << markdown(cell) << ' ';
    out << "|\n";
    if (&row != rows.data()) continue;
    for (size_t i = 0; i < row.size(); ++i) out << "|---";
    out << "|\n";
  }
}

std::string cell_text(const MatrixCell& cell) {
  const int judged = cell.passed + cell.failed + cell.unsupported;
  if (judged == 0) return cell.unverified > 0 ? "unverified" : "untested";
  const char* state = "partial";
  if (cell.passed == judged) state = cell.passed_on_host == judged ? "host" : "pass";
  if (cell.passed == 0) state = cell.failed > 0 ? "fail" : "unsupported";
  return str(state, " ", cell.passed, "/", judged);
}

std::string gradient_text(const MatrixCell& cell) {
  std::string text;
  for (const auto& [verdict, count] : cell.gradients) {
    text += str(text.empty() ? "" : ", ", name_of(verdict), " ", count);
  }
  return text;
}

std::vector<Row> op_table(const Report& report) {
  Matrix matrix = feature_matrix(report);
  std::vector<Row> rows{{"op"}};
  for (const auto& [op, cells] : matrix) rows.push_back({op});
  const auto add_column = [&](const std::string& heading, const std::string& backend, auto text) {
    rows.front().push_back(heading);
    for (size_t i = 1; i < rows.size(); ++i) rows[i].push_back(text(matrix[rows[i][0]][backend]));
  };
  for (const BackendReport& backend : report.backends) {
    const std::string& name = backend.spec.name;
    add_column(name, name, cell_text);
    if (totals_of(report, name).differentiates())
      add_column(name + " gradient", name, gradient_text);
  }
  return rows;
}

std::vector<Row> override_table(const Report& report) {
  std::vector<Row> rows{{"case", "backend", "rtol", "atol", "reason"}};
  for (const Result& result : report.results) {
    if (!result.tolerance) continue;
    const auto& [tolerance, reason] = *result.tolerance;
    rows.push_back(
        {result.case_id, result.backend, str(tolerance.relative), str(tolerance.absolute), reason});
  }
  return rows;
}

}  // namespace

std::string matrix_markdown(const Report& report) {
  std::ostringstream out;
  out << "# ONNX feature matrix\n\n";
  if (!report.is_complete) out << "**Incomplete: the run was stopped early.**\n\n";
  print_table(out, totals_table(report));

  out << "\n## Ops\n\n"
         "Each cell gives the cases passed, out of those judged. A pass credits the ops that its\n"
         "model holds and ran, and a failure counts against the op at fault. `host` passed with\n"
         "none of the op's work done by the backend.\n\n";
  print_table(out, op_table(report));

  if (const auto overrides = override_table(report); overrides.size() > 1) {
    out << "\n## Tolerance overrides\n\n";
    print_table(out, overrides);
  }

  out << "\n## Devices\n\n";
  std::vector<Row> devices{{"backend", "device", "driver"}};
  for (const auto& [spec, info, origin] : report.backends) {
    devices.push_back({spec.name, info.device.name, info.device.driver});
  }
  print_table(out, devices);
  return out.str();
}

}  // namespace parity
