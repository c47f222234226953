#include <sstream>

#include "report/escape.h"
#include "report/forms.h"
#include "report/matrix.h"
#include "report/sentences.h"

namespace parity {
namespace {

constexpr const char* kHeadings =
    "op,type,opset,backend,state,passed,passed_on_host,failed,unsupported,unverified,gradient,"
    "notes,bits,resolution";
constexpr const char* kEvery = "all";

// A row may be read far from the rest, so each repeats the report's caveats.
std::string notes_on(const MatrixCell& cell, std::vector<std::string> notes) {
  for (const Result* result : cell.overridden) {
    notes.push_back(
        str("Tolerance override for ", result->case_id, ": ", override_text(*result->tolerance)));
  }
  return joined(notes, " ");
}

std::string coarsest_resolution(const MatrixCell& cell) {
  std::optional<double> coarsest;
  for (const Result* result : cell.results) coarsest = std::max(coarsest, result->resolution);
  return coarsest ? resolution_text(*coarsest) : "";
}

}  // namespace

std::string matrix_csv(const Report& report) {
  const std::vector<std::string> notes = caveats(report);
  std::ostringstream out;
  out << kHeadings << "\r\n";
  for (const auto& [op, row] : feature_matrix(report)) {
    const auto print = [&](const std::string& type, const std::string& opset,
                           const MatrixCells& cells) {
      for (size_t i = 0; i < cells.size(); ++i) {
        const MatrixCell& cell = cells[i];
        out << csv_field(op) << ',' << csv_field(type) << ',' << opset << ','
            << csv_field(report.backends[i].spec.name) << ',' << cell.state() << ',' << cell.passed
            << ',' << cell.passed_on_host + cell.fell_back << ',' << cell.failed << ','
            << cell.unsupported << ',' << cell.unverified << ','
            << (cell.gradients.empty() ? "" : cell.gradient_state()) << ','
            << csv_field(notes_on(cell, notes)) << ',' << (cell.bits ? str(*cell.bits) : "") << ','
            << coarsest_resolution(cell) << "\r\n";
      }
    };
    print(kEvery, kEvery, row.cells);
    for (const auto& [variant, cells] : row.variants) {
      print(variant.type, variant.opset > 0 ? std::to_string(variant.opset) : "", cells);
    }
  }
  return out.str();
}

}  // namespace parity
