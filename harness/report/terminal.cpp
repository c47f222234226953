#include <algorithm>
#include <iomanip>
#include <sstream>

#include "report/digest.h"
#include "report/escape.h"
#include "report/forms.h"

namespace parity {
namespace {

constexpr size_t kCasesPerGroup = 3;
constexpr size_t kKnownGroups = 20;
constexpr size_t kWarnings = 10;
constexpr const char* kIndent = "      ";

void print_totals(std::ostream& out, const Report& report) {
  auto table = totals_table(report);
  std::vector<size_t> widths(table.front().size());
  for (auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  for (const auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) {
      out << (i == 0 ? std::left : std::right)
          << std::setw(static_cast<int>(widths[i] + (i > 0 ? 2 : 0))) << row[i];
    }
    out << '\n';
  }
}

void print_failure(std::ostream& out, const Report& report, const Result& result) {
  out << failure_line(result) << '\n';
  const auto line = [&](const std::string& text) {
    if (!text.empty()) out << kIndent << printable(text) << '\n';
  };
  line(failure_message(result));
  if (result.node && result.cause != Cause::Narrowing) {
    line(str("at node ", result.node->name, " (", result.node->op, ")"));
  }
  std::istringstream printed(result.output);
  std::vector<std::string> lines;
  for (std::string text; std::getline(printed, text);) lines.push_back(text);
  for (size_t i = lines.size() - std::min<size_t>(lines.size(), 3); i < lines.size(); ++i) {
    line("| " + lines[i]);
  }
  line(result.reason);
  if (!result.repro.empty()) return line("minimal case: " + result.repro);
  out << kIndent << "again: " << repeat_command(report, result) << '\n';
}

void print_groups(std::ostream& out, const Report& report) {
  size_t known = 0;
  for (const FailureGroup& group : failure_groups(report)) {
    if (group.is_known && known++ == 0) out << "\nKnown failures\n";
    if (known > kKnownGroups) continue;
    out << (group.is_known ? "  " : "\n") << printable(group.backend) << ", " << group.kind
        << (group.subject.empty() ? "" : ", ") << printable(group.subject) << ": "
        << counted(group.results.size(), "case") << '\n';
    if (group.is_known) continue;
    const size_t shown = std::min(group.results.size(), kCasesPerGroup);
    for (size_t i = 0; i < shown; ++i) print_failure(out, report, *group.results[i]);
    if (shown < group.results.size()) out << "and " << group.results.size() - shown << " more\n";
  }
  if (known > kKnownGroups) out << "  and " << counted(known - kKnownGroups, "more group") << '\n';
}

void print_notes(std::ostream& out, const Report& report) {
  std::vector<std::string> overrides;
  std::vector<std::string> warnings;
  for (const Result& result : report.results) {
    const auto about = [&](const std::string& text) {
      return printable(str(result.case_id, "  ", result.backend, "  ", text));
    };
    if (const auto& custom = result.tolerance) {
      overrides.push_back(about(str("rtol ", custom->tolerance.relative, ", atol ",
                                    custom->tolerance.absolute, ": ", custom->reason)));
    }
    for (const std::string& warning : result.warnings) warnings.push_back(about(warning));
  }
  if (!overrides.empty()) out << "\nTolerance overrides\n";
  for (const std::string& line : overrides) out << "  " << line << '\n';
  if (!warnings.empty()) out << "\nWarnings\n";
  for (size_t i = 0; i < std::min(warnings.size(), kWarnings); ++i)
    out << "  " << warnings[i] << '\n';
  if (warnings.size() > kWarnings) out << "  and " << warnings.size() - kWarnings << " more\n";
}

}  // namespace

std::string failure_line(const Result& result) {
  return printable(str("FAIL  ", result.case_id, "  ", result.backend, "  ", failure_kind(result)));
}

std::string terminal_summary(const Report& report) {
  std::ostringstream out;
  print_groups(out, report);
  print_notes(out, report);
  out << '\n';
  print_totals(out, report);
  const auto expected = std::ranges::count_if(report.results, &Result::is_as_expected);
  out << '\n' << expected << " of " << counted(report.results.size(), "result") << " as expected.";
  out << (report.is_complete ? "\n" : " The run was stopped early.\n");
  return out.str();
}

}  // namespace parity
