#pragma once

#include "diagnosis/node_verdict.h"

namespace parity {

enum class Depth : uint8_t {
  Verdict,  // No diagnosis.
  Cause,    // The cause and the node of a mismatch, and narrowing.
  Triage,   // Every node of any result, and the smallest part that fails.
};

// One run of a model on a backend.
struct RunToDiagnose {
  Judge& judge;            // Of the model on this run's inputs.
  const HostValues* got;   // Null when the run failed.
  const HostValues* want;  // Null where nothing says what is right.
  const Bench& bench;
  // This run is the first of its runs. Null where the nodes cannot be judged, or would take too
  // much memory.
  std::function<const NodeVerdict*()> nodes;
  // A node of the reference that is wrong, where each of the backend's is right.
  const Suspicion* in_reference = nullptr;
};

// A part of a model that may repeat its failure, with the terms by which it does.
struct Repro {
  Part part;
  Terms terms;
};

// Sharpens the result's cause, node and message, and warns of overflow that did no harm.
// At Depth::Triage it returns parts of the model that may repeat the failure, the smallest first.
std::vector<Repro> diagnose(const RunToDiagnose& run, Depth depth, Result& result);

// Makes a wrong piece the result's fault, whether or not the outputs show it.
void blame(const Suspicion& suspicion, Result& result);

}  // namespace parity
