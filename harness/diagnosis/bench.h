#pragma once

#include "execution/panel.h"
#include "model/walker.h"

namespace parity {

// A backend, and all that is needed to look into its runs of a model or of any part of it.
struct Bench {
  const RunningBackend& running;
  Terms terms;  // Of the whole model.
  WalkSetup walk;
  // Asked before a node is blamed. Null where stored outputs have had the outside word.
  Panel* panel = nullptr;
  const CpuAccess* access = nullptr;
  // Called before each session, so that each has the whole timeout.
  std::function<void()> on_session = [] {};

  Backend& backend() const { return *running.backend; }
  Answer run(const Part& part) const;

  // A piece's values against its definition. The helper speaks for ops that `cpu` lacks. The
  // piece's wanted values are then those that it was held to. Throws where neither can run it.
  Judgement judge_piece(Part& piece, const HostValues& got, const Terms& own_terms) const;
  // The same for a run of the piece alone. Empty where the backend or `cpu` cannot run it.
  std::optional<Judgement> judge_alone(Part& piece) const;
  // Under computed bounds, whatever the whole model's rule.
  Terms piece_terms() const { return terms.computed().for_piece(); }
};

// Some nodes that a backend gets wrong, or that cannot be judged.
struct Suspicion {
  NodeRef node;  // The last of them.
  // With the inputs that they had, and the outputs that they should give.
  Part part;
  Judgement judgement;
  HostValues got;
  bool fails_alone = false;
  std::string known_cause;  // With its cure.
  Names witnesses;          // Those that side with us, or for a dispute with the backend.
  // Where it failed with no values.
  std::optional<Result> failure;

  // Those that compute.
  std::vector<NodeRef> nodes() const;
};

}  // namespace parity
