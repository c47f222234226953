#pragma once

#include "files/files.h"
#include "hunt/witnesses.h"

namespace parity {

// All that a report to the backend's makers needs.
struct Finding {
  const Judgement& judgement;
  const BackendReport& backend;
  std::string repro_source;  // Backend::repro_source().
  Names witnesses;           // Each with its version.
};

// Adds README.md to the folder of a finding's case, and repro.py where the backend has a source
// for it.
void describe_finding(const fs::path& folder, const Finding& finding);

// Removes the case and those two.
void remove_finding(const fs::path& folder);

}  // namespace parity
