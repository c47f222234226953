#pragma once

#include "files/files.h"
#include "known/known_failure.h"

namespace parity {

// What one backend's file in expected/ holds.
struct KnownFile {
  std::vector<KnownFailure> failures;
  std::vector<KnownGroup> groups;
  std::vector<Override> overrides;
};

// Throws UsageError.
KnownFile read_known_file(const fs::path& path);

// In schema 1, unless it has a group.
std::string known_file_text(KnownFile file);

}  // namespace parity
