#pragma once

#include <optional>
#include <string>
#include <vector>

#include "files/files.h"
#include "report/report.h"

namespace parity {

// One backend's file in expected/: its known failures and tolerance overrides.
class Expectations {
 public:
  // A missing file expects nothing. Throws UsageError for a broken one.
  Expectations(const fs::path& folder, const std::string& backend);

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
    // It stands for a gradient mismatch, and so says nothing about a run without --grad.
    bool is_about_gradient = false;

    bool covers(const Result& result) const;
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
