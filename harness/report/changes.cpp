#include "report/changes.h"

#include <algorithm>
#include <iomanip>
#include <map>
#include <sstream>

#include "judge/numbers.h"
#include "report/digest.h"
#include "report/error_size.h"
#include "report/escape.h"
#include "report/message_pattern.h"

namespace parity {
namespace {

// An error has grown when it reaches this share of its allowance, and has at least doubled.
constexpr double kNotableRatio = 0.1;
// A pull request's comment has a size limit.
constexpr size_t kMarkdownRows = 50;

// How much a result shows to be right.
int merit(const Result& result) {
  if (!result.ran_well() || result.differs() || result.lacks_comparison()) return 0;
  return result.verdict == Verdict::Pass ? 2 : 1;
}

int merit(const GradientResult& gradient) {
  if (gradient.verdict == Verdict::Mismatch) return 0;
  return gradient.verdict == Verdict::Pass ? 2 : 1;
}

std::string state_of(const Result& result) {
  return str(name_of(result.verdict), result.cause ? str(" (", name_of(*result.cause), ")") : "",
             result.ran_well() && result.differs() ? " (differ)" : "");
}

std::string tolerance_text(const Result& result) {
  const std::optional<ToleranceOverride>& custom = result.tolerance;
  if (!custom) return result.is_computed ? "computed" : "the default";
  return str("rtol ", custom->tolerance.relative, ", atol ", custom->tolerance.absolute);
}

void compare_results(const Result& before, const Result& now, Changes& changes) {
  const auto add = [&](std::vector<Change>& list, std::string_view from, std::string_view to,
                       const std::string& why = "") {
    list.push_back({now.case_id, now.backend, str(from, " -> ", to, why.empty() ? "" : ": ", why)});
  };
  const bool has_same_rule = tolerance_text(before) == tolerance_text(now);
  if (!has_same_rule &&
      (before.tolerance || now.tolerance || (before.error_ratio && now.error_ratio)))
    add(changes.tolerances, tolerance_text(before), tolerance_text(now));
  if (merit(now) > merit(before)) return add(changes.fixes, state_of(before), state_of(now));
  const auto old_size = error_size_of(before);
  const auto size = error_size_of(now);
  if (old_size && size && size->dwarfs(*old_size, has_same_rule))
    return add(changes.regressions, old_size->text(), size->text(), now.message);
  if (state_of(now) != state_of(before)) {
    const bool is_worse =
        merit(now) < merit(before) || (before.is_as_expected() && !now.is_as_expected());
    return add(is_worse ? changes.regressions : changes.other_failures, state_of(before),
               state_of(now), now.message);
  }
  if (before.is_as_expected() && !now.is_as_expected() && now.lacks_comparison())
    return add(changes.regressions, state_of(before), name_of(now.doubt.value()), now.message);
  if (before.is_as_expected() && !now.is_as_expected() && is_told_by_message(now) &&
      message_pattern(now) != message_pattern(before))
    return add(changes.regressions, state_of(before), "another", now.message);
  if (before.gradient && before.gradient->verdict == Verdict::Pass && !now.gradient &&
      now.ran_well())
    changes.missing.push_back({now.case_id, now.backend, "its gradient was checked"});
  if (before.gradient && now.gradient && merit(*before.gradient) != merit(*now.gradient)) {
    const bool is_worse = merit(*now.gradient) < merit(*before.gradient);
    add(is_worse ? changes.regressions : changes.fixes,
        str("gradient ", name_of(before.gradient->verdict)), name_of(now.gradient->verdict),
        is_worse ? now.gradient->message : "");
  }
  if (now.verdict == Verdict::Pass && has_same_rule && before.error_ratio &&
      now.error_ratio >= kNotableRatio && now.error_ratio >= kAllowedGrowth * *before.error_ratio) {
    const auto percent = [](double ratio) { return str(std::setprecision(3), 100 * ratio, "%"); };
    add(changes.grown_errors, percent(*before.error_ratio),
        percent(*now.error_ratio) + " of the tolerance");
  }
}

void compare_backends(const BackendReport& before, const BackendReport& now, Changes& changes) {
  if (before.precision != now.precision) {
    changes.tolerances.push_back(
        {"", now.spec.name,
         str("precision ", name_of(before.precision), " -> ", name_of(now.precision))});
  }
  for (const DType type : all_dtypes()) {
    const DType from = before.info.storage.of(type);
    const DType to = now.info.storage.of(type);
    if (from == to) continue;
    changes.storage.push_back(
        {"", now.spec.name,
         str(type, " stored as ", short_name_of(from), " -> ", short_name_of(to))});
  }
}

std::vector<std::pair<const char*, const std::vector<Change>*>> sections(const Changes& changes) {
  return {{"Regressions", &changes.regressions},
          {"Fixes", &changes.fixes},
          {"New or changed failures", &changes.other_failures},
          {"Missing results", &changes.missing},
          {"Changed storage types", &changes.storage},
          {"Changed tolerances", &changes.tolerances},
          {"Errors that have grown", &changes.grown_errors}};
}

std::string headline(const Changes& changes) {
  return str("Regressions: ", changes.regressions.size(), ". Fixes: ", changes.fixes.size(),
             ". Missing: ", changes.missing.size(), ". Added: ", changes.added, ".");
}

}  // namespace

Changes changes_between(const Report& old_report, const Report& new_report) {
  Changes changes;
  std::map<std::pair<std::string, std::string>, const Result*> unmatched;
  for (const Result& result : old_report.results)
    unmatched[{result.case_id, result.backend}] = &result;
  for (const Result& now : new_report.results) {
    if (const auto before = unmatched.extract({now.case_id, now.backend})) {
      compare_results(*before.mapped(), now, changes);
      continue;
    }
    ++changes.added;
    if (now.is_clean()) continue;
    (now.is_as_expected() ? changes.other_failures : changes.regressions)
        .push_back({now.case_id, now.backend,
                    str("new, ", failure_kind(now), ": ", failure_message(now))});
  }
  for (const auto& [key, result] : unmatched) {
    changes.missing.push_back({key.first, key.second, "was " + state_of(*result)});
  }
  for (const BackendReport& now : new_report.backends) {
    for (const BackendReport& before : old_report.backends) {
      if (before.spec.name == now.spec.name) compare_backends(before, now, changes);
    }
  }
  return changes;
}

std::string changes_text(const Changes& changes) {
  std::ostringstream out;
  for (const auto& [title, list] : sections(changes)) {
    if (list->empty()) continue;
    out << title << " (" << list->size() << ")\n";
    for (const auto& [case_id, backend, text] : *list) {
      out << "  " << printable(str(case_id, case_id.empty() ? "" : "  ", backend, "  ", text))
          << '\n';
    }
    out << '\n';
  }
  out << headline(changes) << '\n';
  return out.str();
}

std::string changes_markdown(const Changes& changes) {
  std::ostringstream out;
  out << "## ONNX parity changes\n\n" << headline(changes) << '\n';
  for (const auto& [title, list] : sections(changes)) {
    if (list->empty()) continue;
    out << "\n### " << title << " (" << list->size()
        << ")\n\n| case | backend | change |\n|---|---|---|\n";
    for (size_t i = 0; i < std::min(list->size(), kMarkdownRows); ++i) {
      const auto& [case_id, backend, text] = (*list)[i];
      out << "| " << markdown(case_id) << " | " << markdown(backend) << " | " << markdown(text)
          << " |\n";
    }
    if (list->size() > kMarkdownRows) out << "\nAnd " << list->size() - kMarkdownRows << " more.\n";
  }
  return out.str();
}

}  // namespace parity
