#pragma once

#include <string>
#include <vector>

#include "report/report.h"

namespace parity {

struct ReportFile {
  std::string path;
  Report report;
};

// Joins shards into their runs, and then those runs into one report. No result is dropped:
// backends that share a name and cannot share a column are renamed.
// Throws UsageError for missing, repeated, incomplete or mismatched parts.
Report merge_reports(std::vector<ReportFile> files);

}  // namespace parity
