#pragma once

#include <functional>

#include "external/process.h"
#include "report/report.h"

// What `backends --check` asks of an outside backend: not that it runs many ops, but that it tells
// the truth about the few that every runtime has.
namespace parity {

struct CheckFinding {
  enum class Kind : uint8_t { Ok, Skipped, Fault };

  Kind kind;
  std::string topic;
  std::string detail;
};

// Throws where the backend cannot start.
void check_adapter(const BackendSpec& spec, Seconds timeout,
                   const std::function<void(const CheckFinding&)>& on_finding);

}  // namespace parity
