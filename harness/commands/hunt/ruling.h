#pragma once

#include "execution/panel.h"

namespace parity {

// What became of a graph.
enum class Fate : uint8_t {
  Passed,
  Failed,
  Unsupported,
  Narrowing,
  Imprecise,
  Unverified,
  Supported,
  Disputed,
  Refused,
  Unrepeatable,  // A hang that did not come back, which a busy machine can explain.
  Lost,
};

// As a report counts it.
std::string name_of(Fate fate);

struct Ruling {
  Fate fate;
  std::optional<HostValues> got;
  // The rest is for a graph that failed.
  Result symptom;
  Part part;  // It wants an outside witness's outputs.
  Names witnesses;
  Margin margin = Margin::Doubtful;
};

Terms hunting_terms(const RunningBackend& hunted);

// Runs a settled graph on the backend, and has the panel hear it.
Ruling rule_on(const Part& graph, const RunningBackend& hunted, Panel& panel);

}  // namespace parity
