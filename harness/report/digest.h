#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "report/report.h"

// The counts and groups that every form of report shows.
namespace parity {

// "1 case", "2 cases".
// "tf32, since use_tf32 is on".
std::string claim_text(const Claim& claim, const BackendInfo& info);
// "2 of 40 nodes ran on the CPU: Sign, Round". Empty unless some did.
std::string fallback_text(const Result& result);

std::string counted(size_t count, std::string_view noun);
// [NAME=]SPEC.
std::string backend_word(const BackendSpec& backend);
// "int64 as i32, bool as u32". Empty when every type is stored as itself.
std::string storage_text(const StorageTypes& storage, std::span<const DType> types = all_dtypes());
std::vector<DType> narrowed_types(const StorageTypes& storage);
// "rtol 0.001, atol 1e-06: REASON".
std::string override_text(const ToleranceOverride& custom);

std::string stale_text(const StaleEntry& entry);

// "3 of 200 results are unexpected".
std::string headline(const Report& report);
// Such a report opens on that case.
bool is_of_one_case(const Report& report);
inline constexpr const char* kIncomplete = "Incomplete: the run was stopped early.";
// What is amiss beyond the results, such as that the report is not that of a whole run.
std::vector<std::string> caveats(const Report& report);
// The flags that say what was measured, without those that are one machine's own affair.
std::vector<std::string> shared_flags(const Report& report);

using VerdictCounts = std::map<Verdict, int>;

struct Totals {
  VerdictCounts verdicts;
  int host_passes = 0;  // Passes in which the backend did none of the work.
  int fallbacks = 0;    // Right, with nodes left to the CPU. They are not among the passes.
  bool reports_placement = false;  // An external backend does not.
  int differ = 0;
  int unexpected = 0;
  VerdictCounts gradients;

  // A backend with no tape has only `unsupported` gradients.
  bool differentiates() const { return gradients.size() > gradients.count(Verdict::Unsupported); }
};
Totals totals_of(const Report& report, const std::string& backend);

// A table with a row of headings, then a row for each backend.
std::vector<std::vector<std::string>> totals_table(const Report& report);

// What went wrong, in a word or two: "narrowing", "unsupported", "differ", "gradient mismatch".
std::string failure_kind(const Result& result);
// The message that goes with it.
const std::string& failure_message(const Result& result);

// Results of one backend with one root cause.
struct FailureGroup {
  std::string backend;
  std::string kind;
  std::string subject;  // An op, a pass, a message or "int64 stored as i32". It may be empty.
  bool is_known = false;
  std::vector<const Result*> results;  // The smallest case first.

  // "vulkan, narrowing, Mul: 2 cases".
  std::string title() const;
};
// Unexpected groups come first, and then the largest.
std::vector<FailureGroup> failure_groups(const Report& report);

// The cases that some backend lacks the storage for, by what they need: "int64 as i64".
std::map<std::string, std::set<std::string>> cases_by_need(const Report& report);

// The shell command that looks into one result.
std::string repeat_command(const Report& report, const Result& result);

}  // namespace parity
