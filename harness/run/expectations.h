#pragma once

#include <optional>
#include <string>
#include <vector>

#include "files/files.h"
#include "report/error_size.h"
#include "run/case_index.h"

namespace parity {

// One backend's file in expected/: its known failures and tolerance overrides.
class Expectations {
 public:
  // A missing file expects nothing. Throws UsageError for a broken one. A backend with no file
  // of its own uses that of its `family`.
  Expectations(const fs::path& folder, const std::string& backend, const std::string& family = "");

  const fs::path& path() const { return path_; }
  // The ids of its known failures that have these whereabouts.
  std::vector<std::string> listed(const CaseIndex& index, Whereabouts whereabouts) const;
  void forget(const std::string& case_id);

  std::optional<ToleranceOverride> tolerance(const Result& result, const std::string& device) const;

  // Sets the result's standing and reason.
  void judge(Result& result, const std::string& device) const;

  // Makes the entries agree with this result, and leaves every other case's alone.
  void update(const Result& result, const std::string& device);
  // Writes the file if update() has changed anything.
  void save() const;

 private:
  struct Entry {
    std::string case_id;
    std::string device;  // Part of the device's name. Empty for every device.
    std::string reason;
  };
  struct KnownFailure : Entry {
    Verdict verdict = Verdict::Mismatch;
    std::optional<Cause> cause;
    std::optional<Doubt> doubt;  // Empty for any.
    // It stands for a gradient mismatch, and so says nothing about a run without --grad.
    bool is_about_gradient = false;
    // Empty in a file that release 0.1 wrote.
    std::optional<ErrorSize> size;
    // Computed bounds found it. A mismatch under one rule says nothing about a pass under the
    // other.
    bool is_computed = false;

    bool covers(const Result& result) const;
    bool is_dwarfed_by(const Result& result) const;
    bool is_silent_on(const Result& result) const;
  };
  struct Override : Entry {
    Tolerance tolerance;
  };

  fs::path path_;
  std::vector<KnownFailure> failures_;
  std::vector<Override> overrides_;
  bool has_changed_ = false;
};

}  // namespace parity
