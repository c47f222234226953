#pragma once

#include <map>
#include <optional>
#include <vector>

#include "triage/cut.h"
#include "triage/run_to_diagnose.h"
#include "triage/view_builder.h"

// Running each node alone on the reference's inputs, which parts a node's own error from the error
// that it inherits. Only the live values are held.
namespace parity {

struct FailingPart {
  NodeRef node;
  Cut cut;
  Result result;
};

struct Replay {
  std::optional<FailingPart> wrong;            // The first node that fails alone.
  std::optional<FailingPart> ill_conditioned;  // The first that does so only through rounding.
  // The first that passes a fixed rule alone, with more error than rounding explains.
  std::optional<FailingPart> inaccurate;
  std::vector<NodeError> errors;
  std::optional<ViewBuilder> view;  // Unless the replay stops at the first wrong node.
  // The first node whose result on the reference is not finite, though its inputs are.
  std::optional<NodeRef> first_non_finite;

  // The graph's outputs on the reference, and from the backend's nodes feeding each other.
  std::vector<HostValue> reference_outputs;
  std::map<std::string, HostValue> chained_outputs;
  int skipped = 0;  // Nodes that cannot stand alone, such as one that reads an empty optional.
  bool is_too_large = false;
  std::string failure;  // Why the replay stopped short, if it did.
};

// Replaying holds several copies of a value, and bounds in f64. A plain run spares that memory.
inline constexpr int64_t kLargestReplayedBytes = int64_t{64} << 20;

// `whole` says what failure to look for. Nodes before its node are passed over after narrowing.
Replay replay_nodes(const RunToDiagnose& run, const Result& whole, bool stops_at_first);

}  // namespace parity
