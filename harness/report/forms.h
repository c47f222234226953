#pragma once

#include <string>
#include <vector>

#include "files/files.h"
#include "report/failure_text.h"
#include "report/report.h"

// The forms in which people and CI systems read a report.
namespace parity {

std::string terminal_summary(const Report& report);
// What triage found about one result.
std::string triage_summary(const Result& result);
// What `compare` found.
std::string comparison_summary(const Result& result);
// One labelled line of those two, or nothing if there is no text.
std::string summary_line(const char* label, const std::string& text);
// The lines for what a result that ran well was tried on.
std::string tried_summary(const Result& result);
// Those for its message, or for a failure its account.
std::string finding_summary(const Result& result);
// "mismatch, value".
std::string verdict_text(const Result& result);

std::string junit_xml(const Report& report);
std::string matrix_markdown(const Report& report);
std::string matrix_csv(const Report& report);
// A short account for a CI job's page.
std::string summary_markdown(const Report& report);
// Workflow commands that mark the failures and warnings in GitHub Actions.
std::string github_annotations(const Report& report);
// The page holds `report_json`, which must be to_json(report).
std::string report_html(const Report& report, std::string_view report_json);

// Writes report.json and every file made from it. Hold the folder's lock meanwhile, or two runs may
// leave a mix of their files.
void write_reports(const Report& report, const fs::path& folder);

// Writes the reports of a run that has only begun. Whatever ends it, the last run's cannot pass for
// its own, and a folder that cannot be written is found before any work is done.
void write_unfinished_reports(const fs::path& folder);

}  // namespace parity
