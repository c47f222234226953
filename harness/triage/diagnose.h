#pragma once

#include "cases/case.h"
#include "graph/interpreter.h"
#include "report/report.h"

namespace parity {

// One run of a case on a backend, and what it is held against.
struct Trial {
  const Case& test;
  const Feeds& feeds;
  const std::vector<HostValue>* got;   // Null after an error.
  const std::vector<HostValue>* want;  // Null where nothing says what is right.
  const Rules& rules;
};

// Sharpens the result's cause and node, and warns of overflow that did no harm.
// `cpu` runs the model under observation.
void diagnose(const Trial& trial, InterpretedBackend& cpu, Result& result);

}  // namespace parity
