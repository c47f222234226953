#include "report/failure_text.h"

#include <sstream>

#include "report/digest.h"
#include "report/escape.h"
#include "report/telling.h"

namespace parity {
namespace {

constexpr size_t kPrintedLines = 3;

std::string wrong_by(Cause cause, const Result& result) {
  const std::string& output = result.account.output;
  const std::string subject = output.empty() ? "the result" : output;
  switch (cause) {
    case Cause::Narrowing:
      return output.empty() ? "a value does not fit its type"
                            : output + " is wrong, since a value does not fit its type";
    case Cause::Shape:
      return subject + " has the wrong shape";
    case Cause::Dtype:
      return subject + " has the wrong type";
    case Cause::NonFinite:
      return subject + " is wrong in its NaNs or infinities";
    case Cause::Value:
      return subject + " has wrong values";
    case Cause::Precision:
      return subject + " has lost too much precision";
    case Cause::StorageDtype:
      return subject + " is stored in another type";
    case Cause::Unrepeatable:
      return "the same inputs give different results";
    case Cause::LeakedState:
      return "a run depends on the runs before it";
    case Cause::WritesInput:
      return "the backend changes its inputs";
    case Cause::Stepwise:
      return "decoding step by step differs from one pass";
    case Cause::Export:
      return "the model differs from its source";
  }
  return "";
}

std::string wrong_by(Verdict verdict) {
  switch (verdict) {
    case Verdict::Pass:
      return "the outputs differ from the reference's";
    case Verdict::Mismatch:
      return "the result is wrong";
    case Verdict::Unsupported:
      return "the backend does not support the model";
    case Verdict::Error:
      return "the run fails";
    case Verdict::Crash:
      return "the backend crashes";
    case Verdict::Timeout:
      return "the backend does not finish in time";
    case Verdict::Invalid:
      return "the model or its data is not valid";
    case Verdict::Unverified:
      return "the result could not be verified";
  }
  return "";
}

}  // namespace

std::string what_is_wrong(const Result& result) {
  if (result.standing == Standing::UnexpectedPass)
    return "it passes, and is listed as a known failure";
  const bool is_gradient = result.has_gradient_mismatch();
  const std::optional<NodeRef>& node = is_gradient ? result.gradient->node : result.node;
  const std::string what = is_gradient    ? "a gradient is wrong"
                           : result.cause ? wrong_by(*result.cause, result)
                                          : wrong_by(result.verdict);
  return node ? str(what, ", at ", label(*node)) : what;
}

std::vector<LabelledLine> account_lines(const Result& result) {
  if (result.has_gradient_mismatch()) return {{"found", result.gradient->message}};
  if (result.standing == Standing::UnexpectedPass) return {};
  const Account account = account_of(result);
  std::vector<LabelledLine> lines;
  const auto add = [&](const char* label, const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      if (!text.empty()) lines.push_back({label, text});
    }
  };
  add("when", {account.when});
  add("found", {account.found});
  add("how far", account.how_far);
  add("why", account.why);
  add("to do", account.to_do);
  return lines;
}

std::string failure_line(const Result& result) {
  return printable(str("FAIL  ", result.case_id, "  ", result.backend, "  ", failure_kind(result)));
}

std::vector<std::string> failure_lines(const Report& report, const Result& result) {
  std::vector<std::string> lines{failure_line(result)};
  const auto add = [&](const std::string& text) { lines.push_back("      " + printable(text)); };
  add(what_is_wrong(result));
  for (const auto& [label, text] : account_lines(result)) add(str(label, ": ", text));
  std::istringstream output(result.output);
  std::vector<std::string> printed;
  for (std::string text; std::getline(output, text);) printed.push_back(text);
  for (size_t i = printed.size() - std::min(printed.size(), kPrintedLines); i < printed.size(); ++i)
    add("| " + printed[i]);
  if (!result.reason.empty()) add("note: " + result.reason);
  add(result.repro.empty() ? "again: " + repeat_command(report, result)
                           : "minimal case: " + result.repro);
  return lines;
}

}  // namespace parity
