#include "commands/hunt/known_findings.h"

#include <ranges>

namespace parity {
namespace {

// Another seed gives the same bug another graph, and so another size and cause.
Result by_name_alone(const Result& finding) {
  return {.case_id = finding.case_id,
          .backend = finding.backend,
          .verdict = finding.case_id.starts_with(str(kFindingPrefix, name_of(Verdict::Error)))
                         ? Verdict::Error
                         : finding.verdict};
}

}  // namespace

void judge_finding(Result& finding, const Expectations& known, const BackendReport& backend) {
  Result plain = by_name_alone(finding);
  known.judge(plain, backend.info.device.name);
  finding.standing = plain.standing;
  finding.reason = plain.reason;
}

void update_known_findings(Report& report, const BackendReport& backend, Expectations& known,
                           const std::string& reason) {
  const FolderLock lock(known.path().parent_path());
  known.reload();
  auto own = report.results | std::views::filter([&](const Result& finding) {
               return finding.backend == backend.spec.name;
             });
  for (const Result& finding : own)
    known.update(by_name_alone(finding), backend.info.device.name, reason);
  known.save();
  for (Result& finding : own) judge_finding(finding, known, backend);
}

}  // namespace parity
