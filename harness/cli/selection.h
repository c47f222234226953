#pragma once

#include <vector>

#include "cases/discover.h"
#include "cli/commands.h"

// Which cases a command line means. These throw UsageError.
namespace parity {

// All that the paths hold. What looks like a case and is none is mentioned on stderr.
std::vector<CaseRef> find_cases(const std::vector<fs::path>& paths);

// Those that --filter, --op, --type and --opset leave. Each value must choose some case.
std::vector<CaseRef> chosen_cases(std::vector<CaseRef> cases, const CaseChoices& choices);

}  // namespace parity
