#pragma once

#include <exception>

#include "external/process.h"
#include "report/report.h"

namespace parity {

inline constexpr const char* kOutOfMemory = "out of memory";
// So that any message which quotes the error reads well.
struct OutOfMemory : std::bad_alloc {
  const char* what() const noexcept override { return kOutOfMemory; }
};
inline constexpr const char* kMemoryAdvice =
    "allow it more, or use fewer --jobs, a smaller --dim or --no-variations";

// Sets the verdict, the message, and the node where the failure names one.
void record_failure(const std::exception& error, Result& result);
void record_crash(const Death& death, Result& result);

}  // namespace parity
