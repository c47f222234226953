#include <algorithm>
#include <iomanip>
#include <sstream>

#include <ranges>
#include "report/digest.h"
#include "report/escape.h"
#include "report/forms.h"
#include "report/sentences.h"

namespace parity {
namespace {

constexpr size_t kCasesPerGroup = 3;
constexpr size_t kKnownGroups = 20;
constexpr size_t kWarnings = 10;
constexpr const char* kIndent = "      ";

void print_totals_table(std::ostream& out, const Report& report) {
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

void print_groups(std::ostream& out, const Report& report) {
  size_t known = 0;
  for (const FailureGroup& group : failure_groups(report)) {
    if (group.is_known && known++ == 0) out << "\nKnown failures\n";
    if (known > kKnownGroups) continue;
    out << (group.is_known ? "  " : "\n") << printable(group.title()) << '\n';
    if (group.is_known) continue;
    const size_t shown = std::min(group.results.size(), kCasesPerGroup);
    for (size_t i = 0; i < shown; ++i) {
      for (const std::string& line : failure_lines(report, *group.results[i])) out << line << '\n';
    }
    if (shown < group.results.size()) out << "and " << group.results.size() - shown << " more\n";
  }
  if (known > kKnownGroups) out << "  and " << counted(known - kKnownGroups, "more group") << '\n';
}

void print_by_reason(std::ostream& out, const char* heading,
                     const std::map<std::string, std::vector<const Result*>>& by_reason) {
  if (!by_reason.empty()) out << '\n' << heading << '\n';
  for (const auto& [reason, results] : by_reason) {
    const std::string more = results.size() > 1 ? str(" and ", results.size() - 1, " more") : "";
    out << "  "
        << printable(
               str(results.front()->case_id, "  ", results.front()->backend, more, "  ", reason))
        << '\n';
  }
}

// Those that are as expected. The others are among the failures.
void print_unverified(std::ostream& out, const Report& report) {
  std::map<std::string, std::vector<const Result*>> by_reason;
  for (const Result& result : report.results) {
    if (result.verdict == Verdict::Unverified && result.is_as_expected())
      by_reason[result.message].push_back(&result);
  }
  print_by_reason(out, "Unverified", by_reason);
}

void print_coarsest_passes(std::ostream& out, const Report& report) {
  const std::vector<const Result*> results = by_resolution(report);
  if (!results.empty())
    out << "\nResolution: the smallest relative fault in any node that would have been caught\n";
  for (const Result* result : results | std::views::take(kCasesPerGroup))
    out << "  "
        << printable(str(result->case_id, "  ", result->backend, "  ", resolution_text(*result)))
        << '\n';
  if (results.size() > kCasesPerGroup)
    out << "  and " << results.size() - kCasesPerGroup << " more, none of them coarser\n";
}

void print_tried(std::ostream& out, const Report& report) {
  size_t count = 0;
  for (const Result& result : report.results) {
    if (!result.tried || !result.is_clean() || result.doubt == Doubt::IsReference) continue;
    if (++count == 1) out << "\nTried\n";
    if (count > kCasesPerGroup) continue;
    std::string start = str("  ", result.case_id, "  ", result.backend, "  ");
    for (const std::string& line : tried_lines(result))
      out << printable(std::exchange(start, kIndent) + line) << '\n';
  }
  if (count > kCasesPerGroup) out << "  and " << count - kCasesPerGroup << " more in report.html\n";
}

void print_providers(std::ostream& out, const Report& report) {
  size_t count = 0;
  for (const Result& result : report.results) {
    const std::string text = result.has_fallen_back() ? fallback_text(result) : "";
    if (text.empty()) continue;
    if (++count == 1) out << "\nFall-back\n";
    if (count <= kCasesPerGroup)
      out << "  " << printable(str(result.case_id, "  ", result.backend, "  ", text)) << '\n';
  }
  if (count > kCasesPerGroup) out << "  and " << count - kCasesPerGroup << " more\n";
  for (const BackendReport& backend : report.backends) {
    if (!backend.info.claim_reason.empty())
      out << '\n'
          << printable(str(backend.spec.name, " claims ",
                           claim_text(backend.precision, backend.info), "."))
          << '\n';
  }
}

void print_notes(std::ostream& out, const Report& report) {
  std::map<std::string, std::vector<const Result*>> overrides;
  std::vector<std::string> warnings;
  for (const Result& result : report.results) {
    const auto about = [&](const std::string& text) {
      return printable(str(result.case_id, "  ", result.backend, "  ", text));
    };
    if (result.has_override()) overrides[override_text(*result.tolerance)].push_back(&result);
    for (const std::string& warning : result.warnings) warnings.push_back(about(warning));
  }
  print_by_reason(out, "Tolerance overrides", overrides);
  if (!warnings.empty()) out << "\nWarnings\n";
  for (size_t i = 0; i < std::min(warnings.size(), kWarnings); ++i)
    out << "  " << warnings[i] << '\n';
  if (warnings.size() > kWarnings) out << "  and " << warnings.size() - kWarnings << " more\n";
}

void print_storage_needs(std::ostream& out, const Report& report) {
  const auto cases = cases_by_need(report);
  if (!cases.empty()) out << "\nStorage that cases need\n";
  for (const auto& [need, ids] : cases) {
    out << "  " << need << ": " << printable(*ids.begin())
        << (ids.size() > 1 ? str(" and ", ids.size() - 1, " more") : "") << '\n';
  }
}

void print_hunt_totals(std::ostream& out, const Report& report) {
  constexpr int kCountWidth = 9;
  for (const auto& [outcome, count] : report.hunt->outcomes)
    out << std::setw(kCountWidth) << count << "  " << printable(outcome) << '\n';
  out << '\n' << headline(report) << '.';
}

void print_run_totals(std::ostream& out, const Report& report) {
  print_totals_table(out, report);
  const auto expected = std::ranges::count_if(report.results, &Result::is_as_expected);
  out << '\n' << expected << " of " << counted(report.results.size(), "result") << " as expected.";
}

}  // namespace

std::string terminal_summary(const Report& report) {
  std::ostringstream out;
  print_groups(out, report);
  print_unverified(out, report);
  print_tried(out, report);
  print_coarsest_passes(out, report);
  print_providers(out, report);
  print_notes(out, report);
  if (report.backends.size() > 1) print_storage_needs(out, report);
  const auto by_flag = std::ranges::find_if(report.results, [](const Result& result) {
    return result.tolerance && !result.has_override();
  });
  if (by_flag != report.results.end())
    out << "\nTolerance: " << override_text(*by_flag->tolerance) << '\n';
  out << '\n';
  (report.hunt ? print_hunt_totals : print_run_totals)(out, report);
  for (const std::string& caveat : caveats(report)) out << ' ' << printable(caveat);
  out << '\n';
  return out.str();
}

}  // namespace parity
