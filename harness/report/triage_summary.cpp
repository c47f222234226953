#include <algorithm>
#include <iomanip>
#include <sstream>

#include "report/digest.h"
#include "report/escape.h"
#include "report/forms.h"
#include "report/sentences.h"

namespace parity {
namespace {

// Such a ratio comes from an allowance that is all but zero.
constexpr double kAsGoodAsExact = 1e20;

}  // namespace

std::string summary_line(const char* label, const std::string& text) {
  return text.empty() ? "" : str(std::left, std::setw(10), label, printable(text), '\n');
}

std::string tried_summary(const Result& result) {
  if (!result.tried || !result.ran_well()) return "";
  std::string text;
  for (const std::string& line : tried_lines(result))
    text += summary_line(text.empty() ? "tried" : "", line);
  return text;
}

std::string finding_summary(const Result& result) {
  if (result.is_clean()) return summary_line("finding", result.message);
  std::string text = summary_line("finding", what_is_wrong(result));
  for (const auto& [label, part] : account_lines(result)) text += summary_line(label.c_str(), part);
  return text;
}

std::string verdict_text(const Result& result) {
  return str(name_of(result.verdict), result.cause ? str(", ", name_of(*result.cause)) : "");
}

std::string triage_summary(const Result& result) {
  std::ostringstream out;
  const auto line = [&](const char* label, const std::string& text) {
    out << summary_line(label, text);
  };
  const auto node_text = [](const NodeRef& node) { return str(node.name, " (", node.op, ")"); };
  line("case", str(result.case_id, " on ", result.backend));
  line("verdict", verdict_text(result));
  if (result.node) line("node", node_text(*result.node));
  line("optimizer", result.optimizer);
  out << finding_summary(result);
  if (!result.node_errors.empty()) {
    const NodeError& worst = *std::ranges::max_element(result.node_errors, {}, &NodeError::own);
    const std::string size = worst.own < kAsGoodAsExact ? str("is ", std::setprecision(3),
                                                              worst.own, " times its allowance")
                                                        : "is in a value that must be exact";
    line("traced",
         str(counted(result.node_errors.size(), "node"), " on their own inputs; the largest error ",
             size, ", at ", node_text(worst.node)));
  }
  if (result.resolution) line("resolves", "faults of " + resolution_text(result));
  line("fallback", fallback_text(result));
  out << tried_summary(result);
  if (const auto& custom = result.tolerance) {
    line("tolerance", str("rtol ", custom->tolerance.relative, ", atol ",
                          custom->tolerance.absolute, ": ", custom->reason));
  }
  std::istringstream printed(result.output);
  for (std::string text; std::getline(printed, text);) line("stderr", text);
  for (const std::string& warning : result.warnings) line("warning", warning);
  line(result.standing == Standing::KnownFailure ? "known" : "note", result.reason);
  if (!result.repro.empty()) line("repro", result.repro + ", which fails in the same way");
  return out.str();
}

}  // namespace parity
