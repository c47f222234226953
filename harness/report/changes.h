#pragma once

#include <string>
#include <vector>

#include "report/report.h"

namespace parity {

struct Change {
  std::string case_id;  // Empty for a change to a whole backend.
  std::string backend;
  std::string text;
};

// What happened between two reports. Results are matched by case id and backend name.
struct Changes {
  std::vector<Change> regressions;
  std::vector<Change> fixes;
  std::vector<Change>
      other_failures;  // They fail in another way than before, or are new and known.
  std::vector<Change> missing;
  std::vector<Change> storage;
  std::vector<Change> tolerances;
  std::vector<Change> grown_errors;
  int added = 0;
};

Changes changes_between(const Report& old_report, const Report& new_report);

std::string changes_text(const Changes& changes);
std::string changes_markdown(const Changes& changes);

}  // namespace parity
