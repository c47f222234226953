#pragma once

#include "files/files.h"
#include "report/report.h"

namespace parity {

// One runtime's run of the scoreboard's cases.
struct RuntimeRun {
  Report report;        // Of one backend.
  std::string adapter;  // How it is attached: "Rust, exec".
};

// Writes README.md, ops.md and causes.md. `cases` says in words what was run.
void write_scoreboard(const std::vector<RuntimeRun>& runtimes, const std::string& cases,
                      const fs::path& folder);

}  // namespace parity
