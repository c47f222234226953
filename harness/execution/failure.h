#pragma once

#include <exception>

#include "external/process.h"
#include "report/report.h"

namespace parity {

// Sets the verdict, the message, and the node where the failure names one.
void record_failure(const std::exception& error, Result& result);
void record_crash(const Death& death, Result& result);

}  // namespace parity
