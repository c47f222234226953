#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/merge.h"

namespace parity {

// Why the two reports' results cannot be read side by side, if they cannot.
std::optional<std::string> setting_mismatch(const ReportFile& a, const ReportFile& b);

// Turns each full set of shards into one whole run. Throws UsageError for any other set.
std::vector<ReportFile> join_shards(std::vector<ReportFile> files);

void add_outcomes(const HuntState& part, HuntState& whole);

std::set<std::string> case_ids(const Report& report);

}  // namespace parity
