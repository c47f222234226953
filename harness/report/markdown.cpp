#include <algorithm>
#include <sstream>

#include <functional>
#include <ranges>
#include "report/digest.h"
#include "report/escape.h"
#include "report/forms.h"
#include "report/markdown_table.h"
#include "report/matrix.h"
#include "report/sentences.h"

namespace parity {
namespace {

constexpr size_t kGroupsInSummary = 10;

void print_totals(std::ostream& out, const Report& report) {
  for (const std::string& caveat : caveats(report)) out << "**" << markdown(caveat) << "**\n\n";
  print_table(out, totals_table(report));
  if (const auto flags = shared_flags(report); !flags.empty()) {
    out << "\nOptions: " << markdown(joined(flags, " ")) << '\n';
  }
}

std::vector<Row> op_table(const Report& report, const Matrix& matrix) {
  Row headings{"op"};
  std::vector<bool> differentiates;
  for (const BackendReport& backend : report.backends) {
    const std::string& name = backend.spec.name;
    differentiates.push_back(totals_of(report, name).differentiates());
    headings.push_back(name);
    if (differentiates.back()) headings.push_back(name + " gradient");
  }
  std::vector<Row> rows{headings};
  for (const auto& [op, row] : matrix) {
    Row& line = rows.emplace_back(Row{op});
    for (size_t i = 0; i < row.cells.size(); ++i) {
      const MatrixCell& cell = row.cells[i];
      line.push_back(op == kUnattributed && cell.results.empty() ? "" : cell.text());
      if (differentiates[i]) line.push_back(cell.gradient_text());
    }
  }
  return rows;
}

void print_accuracy(std::ostream& out, const Report& report, const Matrix& matrix) {
  std::vector<Row> rows{{"op"}};
  for (const BackendReport& backend : report.backends) rows.front().push_back(backend.spec.name);
  for (const auto& [op, row] : matrix) {
    if (std::ranges::none_of(row.cells,
                             [](const MatrixCell& cell) { return cell.bits.has_value(); }))
      continue;
    Row& line = rows.emplace_back(Row{op});
    for (const MatrixCell& cell : row.cells)
      line.push_back(cell.bits ? str(*cell.bits, " bits") : "");
  }
  if (rows.size() == 1) return;
  out << "\n## Accuracy\n\n"
         "The fewest correct bits of a float32 result, in the cases that hold one op alone. "
         "Float32 has\n"
         "24. The error of the expected outputs counts too.\n\n";
  print_table(out, rows);
}

void print_overrides(std::ostream& out, const Report& report) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> backends;
  for (const Result& result : report.results) {
    if (!result.has_override()) continue;
    backends[{result.case_id, override_text(*result.tolerance)}].push_back(result.backend);
  }
  if (backends.empty()) return;
  std::vector<Row> rows{{"case", "backends", "tolerance and reason"}};
  for (const auto& [key, names] : backends) {
    rows.push_back({key.first, joined(names, ", "), key.second});
  }
  out << "\n## Tolerance overrides\n\n";
  print_table(out, rows);
}

void print_resolutions(std::ostream& out, const Report& report) {
  constexpr size_t kMostRows = 10;
  const std::vector<const Result*> results = by_resolution(report);
  if (results.empty()) return;
  std::vector<Row> rows{{"case", "backend", "resolution"}};
  for (const Result* result : results | std::views::take(kMostRows))
    rows.push_back({result->case_id, result->backend, resolution_text(*result)});
  out << "\n## Resolution\n\nThe smallest relative fault in any node that would have been caught"
      << (results.size() > kMostRows
              ? str(", for the coarsest ", kMostRows, " of ", results.size(), " passes")
              : "")
      << ".\n\n";
  print_table(out, rows);
}

void print_tried_table(std::ostream& out, const Report& report) {
  constexpr size_t kMostRows = 10;
  std::vector<Row> rows{{"case", "backend", "tried"}};
  for (const Result& result : report.results) {
    if (result.tried && result.is_clean() && rows.size() <= kMostRows)
      rows.push_back({result.case_id, result.backend, joined(tried_lines(result), ". ")});
  }
  if (rows.size() == 1) return;
  out << "\n## Tried\n\n";
  print_table(out, rows);
}

void print_group(std::ostream& out, const Report& report, const FailureGroup& group) {
  const Result& smallest = *group.results.front();
  out << "\n### " << markdown(group.title()) << "\n\n";
  // Indented code ends only with its line, so nothing in a name can close it.
  for (const std::string& line : failure_lines(report, smallest)) out << "    " << line << '\n';
}

// All that the command printed of each result.
void print_in_full(std::ostream& out, const Report& report) {
  for (const Result& result : report.results) {
    out << "## "
        << markdown(str(result.case_id, " on ", result.backend, ": ", verdict_text(result)))
        << "\n\n";
    std::string text = result.comparison ? comparison_summary(result) : triage_summary(result);
    if (!result.is_as_expected()) text += summary_line("again", repeat_command(report, result));
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) out << "    " << line << '\n';
    out << '\n';
  }
}

using NotesOf = std::function<std::vector<std::string>(const Result&)>;

void print_notes(std::ostream& out, const Report& report, const char* title,
                 const NotesOf& notes_of) {
  constexpr size_t kMostRows = 20;
  std::vector<Row> rows{{"case", "backend", "note"}};
  size_t count = 0;
  for (const Result& result : report.results) {
    for (const std::string& note : notes_of(result)) {
      if (!note.empty() && ++count <= kMostRows)
        rows.push_back({result.case_id, result.backend, note});
    }
  }
  if (count == 0) return;
  out << "\n## " << title << "\n\n";
  print_table(out, rows);
  if (count > kMostRows) out << "\nreport.html has " << count - kMostRows << " more.\n";
}

void print_reservations(std::ostream& out, const Report& report) {
  print_notes(out, report, "Warnings", &Result::warnings);
  print_notes(out, report, "Unverified", [](const Result& result) {
    return Row{result.verdict == Verdict::Unverified && result.is_as_expected() ? result.message
                                                                                : ""};
  });
  print_notes(out, report, "Fall-back", [](const Result& result) {
    return Row{result.has_fallen_back() ? fallback_text(result) : ""};
  });
}

void print_claims(std::ostream& out, const Report& report) {
  for (const BackendReport& backend : report.backends) {
    if (!backend.info.claim_reason.empty())
      out << '\n'
          << markdown(str(backend.spec.name, " claims ",
                          claim_text(backend.precision, backend.info), "."))
          << '\n';
  }
}

void print_needs(std::ostream& out, const Report& report) {
  std::vector<Row> rows{{"case", "needs", "passes on"}};
  for (const auto& [need, ids] : cases_by_need(report)) {
    for (const std::string& id : ids) {
      std::vector<std::string> backends;
      for (const Result& result : report.results) {
        if (result.case_id == id && result.verdict == Verdict::Pass)
          backends.push_back(result.backend);
      }
      rows.push_back({id, need, joined(backends, ", ")});
    }
  }
  if (rows.size() == 1) return;
  out << "\n## Storage that cases need\n\n";
  print_table(out, rows);
}

}  // namespace

std::string matrix_markdown(const Report& report) {
  std::ostringstream out;
  out << "# ONNX feature matrix\n\n";
  print_totals(out, report);

  out << "\n## Ops\n\n"
         "Each cell gives the cases passed, out of those judged. A pass credits the ops that its\n"
         "model holds and ran, and a failure counts against the op at fault, or else under\n"
         "`(unattributed)`.\n\n"
         "- `host`: it passed, but the backend did none of the op's work.\n"
         "- `unverified`: it ran, with nothing to hold its outputs against.\n"
         "- `untested`: no case was judged.\n"
         "- †: a case has a tolerance override.\n\n";
  if (report.hunt)
    out << "A hunt keeps only its findings, so here a cell counts those that hold the op.\n\n";
  const Matrix matrix = feature_matrix(report);
  print_table(out, op_table(report, matrix));
  print_overrides(out, report);
  print_accuracy(out, report, matrix);
  print_resolutions(out, report);
  print_needs(out, report);

  out << "\n## Devices\n\n";
  std::vector<Row> devices{{"backend", "device", "driver", "precision", "narrowed storage"}};
  for (const auto& [spec, info, origin, precision] : report.backends) {
    devices.push_back({spec.name,
                       info.device.name + (info.device.emulates_gpu ? " (software)" : ""),
                       info.device.driver, claim_text(precision, info),
                       storage_text(info.storage, narrowed_types(info.storage))});
  }
  print_table(out, devices);
  if (!report.version.empty()) {
    out << "\nMeasured with onnx-parity " << markdown(report.version) << ".\n";
  }
  return out.str();
}

std::string summary_markdown(const Report& report) {
  std::ostringstream out;
  out << "# onnx-parity: " << headline(report) << "\n\n";
  if (is_of_one_case(report)) print_in_full(out, report);
  print_totals(out, report);
  print_claims(out, report);
  if (is_of_one_case(report)) {
    print_resolutions(out, report);
    return out.str();
  }

  std::vector<FailureGroup> groups = failure_groups(report);
  std::erase_if(groups, [](const FailureGroup& group) { return group.is_known; });
  if (!groups.empty()) out << "\n## Unexpected results, by root cause\n";
  const size_t shown = std::min(groups.size(), kGroupsInSummary);
  for (size_t i = 0; i < shown; ++i) print_group(out, report, groups[i]);
  if (shown < groups.size()) {
    out << "\nreport.html has " << counted(groups.size() - shown, "more group") << ".\n";
  }
  print_reservations(out, report);
  print_tried_table(out, report);
  print_resolutions(out, report);
  print_overrides(out, report);
  return out.str();
}

}  // namespace parity
