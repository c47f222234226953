#pragma once

#include <string>

#include "files/files.h"
#include "report/report.h"

// The forms in which people and CI systems read a report.
namespace parity {

std::string terminal_summary(const Report& report);
// One line that says which result is not as expected, and how.
std::string failure_line(const Result& result);

// What triage found about one result.
std::string triage_summary(const Result& result);

std::string junit_xml(const Report& report);
std::string matrix_markdown(const Report& report);

// Writes report.json and every file made from it.
void write_reports(const Report& report, const fs::path& folder);

}  // namespace parity
