#pragma once

#include <map>
#include <string>
#include <vector>

#include "draw/nodes/assemble.h"
#include "external/process.h"
#include "files/files.h"
#include "report/report.h"

namespace parity {

struct GenerateRequest {
  uint64_t seed = 0;
  int64_t count = 0;
  std::vector<std::string> filters;  // Globs on the names of ops.
  std::vector<BackendSpec> oracles;
  fs::path out;
  Shard shard;
  int jobs = 1;
  Seconds timeout{60};
  // Where this is set, each case is one of its graphs.
  std::function<Part(Random&)> draw_graph;
};

struct Dispute {
  std::string subject;
  std::string cause;
  std::string reason;
};

struct GenerationSummary {
  std::vector<std::string> cases;
  std::map<std::string, int64_t> cases_by_subject;
  std::map<std::string, Dispute> disputed;  // By the name of its model.
  std::map<std::string, int64_t> dropped;   // How many, by reason.
  int64_t missing = 0;                      // Cases for which no draw was kept.
  fs::path index;                           // The file that lists all of this.

  // How many disputes there are, by subject and then by cause.
  std::map<std::string, std::map<std::string, int64_t>> dispute_groups() const;
};

// Writes the cases, in place of those that an earlier call wrote there. What it writes does not
// depend on `jobs`. Throws UsageError.
GenerationSummary generate(const GenerateRequest& generation);

}  // namespace parity
