#include "known/update.h"

namespace parity {

void update_known_failures(Report& report, const BackendReport& backend, Expectations& expectations,
                           const UpdateChoices& choices) {
  const FolderLock lock(expectations.path().parent_path());
  expectations.reload();
  for (const StaleEntry& stale : report.stale_entries) {
    if (stale.file == expectations.path().filename()) expectations.forget(stale.case_id);
  }
  const std::string& device = backend.info.device.name;
  std::vector<const Result*> own;
  for (const Result& result : report.results) {
    if (result.backend != backend.spec.name) continue;
    expectations.update(result, device, choices.reason);
    own.push_back(&result);
  }
  if (choices.groups) expectations.group(own, device);
  expectations.save();
  for (Result& result : report.results) {
    if (result.backend == backend.spec.name) expectations.judge(result, device);
  }
}

}  // namespace parity
