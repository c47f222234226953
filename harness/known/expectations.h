#pragma once

#include <string>
#include <vector>

#include "known/case_index.h"
#include "known/known_file.h"

namespace parity {

// How --update-expected writes the entries of new failures.
struct UpdateChoices {
  std::string reason;   // For each entry that would have none.
  bool groups = false;  // Those with one message, or one op at fault, share an entry.
};

// One backend's file in expected/: its known failures and tolerance overrides.
class Expectations {
 public:
  Expectations() = default;
  // A missing file expects nothing. Throws UsageError for a broken one. A backend with no file
  // of its own uses that of its `family`.
  Expectations(const fs::path& folder, const std::string& backend, const std::string& family = "");

  const fs::path& path() const { return path_; }
  // Takes in what another run may have written since.
  void reload();

  // For a backend with wider storage than usual: a failure for want of storage may now pass.
  void allow_cures() { allows_cures_ = true; }

  // The ids of its known failures that have these whereabouts.
  std::vector<std::string> listed(const CaseIndex& index, Whereabouts whereabouts) const;
  void forget(const std::string& case_id);

  std::optional<ToleranceOverride> tolerance(const Result& result, const std::string& device) const;

  // Sets the result's standing and reason.
  void judge(Result& result, const std::string& device) const;

  // Makes the entries agree with this result, and leaves every other case's alone.
  void update(const Result& result, const std::string& device, const std::string& reason = "");
  // Joins the entries of these results, where they have one cause and their reasons allow it.
  void group(const std::vector<const Result*>& results, const std::string& device);

  // Writes the file if anything has changed.
  void save() const;

 private:
  bool is_silent(const KnownFailure& entry, const Result& result) const;
  // The one that covers the result, or else any that selects it.
  const KnownGroup* group_for(const Result& result, const std::string& device) const;
  bool update_groups(const Result& result, const std::string& device, const std::string& reason);

  fs::path path_;
  bool allows_cures_ = false;
  KnownFile file_;
  std::string text_as_read_ = known_file_text({});
};

}  // namespace parity
