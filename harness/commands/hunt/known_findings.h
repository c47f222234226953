#pragma once

#include "known/expectations.h"

// The findings that a user has listed, which are known failures that go by name alone.
namespace parity {

// Goes before a finding's name, to make its case id.
inline constexpr std::string_view kFindingPrefix = "findings/";
// Their folder, inside that of the known failures.
inline constexpr const char* kKnownFindingsFolder = "hunt";

// Sets its standing and reason.
void judge_finding(Result& finding, const Expectations& known, const BackendReport& backend);

// Lists one backend's findings as known, and judges them anew.
void update_known_findings(Report& report, const BackendReport& backend, Expectations& known,
                           const std::string& reason);

}  // namespace parity
