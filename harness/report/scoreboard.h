#pragma once

#include "files/files.h"
#include "report/report.h"

namespace parity {

// One runtime's run of the scoreboard's cases.
struct RuntimeRun {
  Report report;        // Of one backend.
  std::string adapter;  // How it is attached: "Rust, exec".
};

// Cases whose stored outputs are wrong for one reason, so that a runtime that is right fails them.
struct WrongCases {
  std::string reason;
  std::set<std::string> ids;
};

// Throws UsageError.
std::vector<WrongCases> read_wrong_cases(const fs::path& path);

// Writes README.md, ops.md and causes.md. `cases` says in words what was run. The wrong ones count
// for and against nobody. `parts` name the suites with scoreboards of their own, in folders of
// those names.
void write_scoreboard(std::vector<RuntimeRun> runtimes, const std::string& cases,
                      const std::vector<WrongCases>& wrong, const std::vector<std::string>& parts,
                      const fs::path& folder);

}  // namespace parity
