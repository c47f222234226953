#pragma once

#include "commands/hunt/instability.h"
#include "files/files.h"

namespace parity {

// All that a report to the backend's makers needs.
struct Finding {
  const Ruling& ruling;
  const BackendReport& backend;
  std::string repro_source;  // Backend::repro_source().
  Names witnesses;           // Each with its version.
  const Sequence* sequence;  // Null for a failure that shows in every run.
};

// Writes the finding's case with a README.md, with repro.py where the backend has a source for it,
// and with the models that must run first.
void write_finding_files(const fs::path& folder, const Finding& finding);

// Removes all of those.
void remove_finding(const fs::path& folder);

}  // namespace parity
