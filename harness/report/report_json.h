#pragma once

#include <string>
#include <string_view>

#include "files/files.h"
#include "report/report.h"

namespace parity {

// One result a line, so that reports can be searched and compared as text.
std::string to_json(const Report& report);
// Throws UsageError. Of each result, only the case, the backend and the verdict are required.
Report read_report(const fs::path& path);

// The parts that workers send.
std::string to_json(const Result& result);
Result result_from_json(std::string_view text);
std::string to_json(const std::vector<BackendReport>& backends);
std::vector<BackendReport> backends_from_json(std::string_view text);

}  // namespace parity
