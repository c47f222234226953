#pragma once

#include "diagnosis/trace.h"
#include "diagnosis/view_builder.h"

namespace parity {

// What traced runs show of each node of a model, each on the backend's own inputs to it.
struct NodeVerdict {
  // The smallest piece that holds the first fault.
  std::optional<Suspicion> wrong;
  // A piece that misses our definition, and that an outside reference computes as the backend does.
  std::optional<Suspicion> disputed;
  // A piece that could not be judged, or that hides a node from its results.
  std::optional<Suspicion> blind;
  // A piece whose own result is lost to rounding, even when it runs alone.
  std::optional<Suspicion> lost;
  // A later piece that is far further off than `wrong`.
  std::optional<Suspicion> worse;
  // Under a fixed rule: the first node that fails it only through rounding, and the first that
  // passes it with more error than rounding explains.
  std::optional<Suspicion> ill_conditioned;
  std::optional<Suspicion> inaccurate;

  // Why the nodes could not be judged, if so.
  std::optional<std::string> lack;
  // Some value was let off or belongs to no piece, so only the outputs can speak for it.
  bool has_gap = false;
  Tracing tracing;
  double resolution = 0;
  double error_ratio = 0;  // The largest of any piece that is right.
  std::vector<Remark> remarks;
  std::vector<HostValues> outputs_on_cpu;  // Of each run.
  std::optional<NodeRef> first_non_finite;

  // These are for the first run, and only in detail.
  std::vector<NodeError> errors;
  std::optional<ViewBuilder> view;

  bool is_right() const { return !lack && !wrong && !disputed && !blind; }
  // The model as it is was then computed rightly, however far rounding has taken its outputs.
  bool vouches() const { return is_right() && tracing.is_tied && !has_gap && !lost; }
};

struct NodeSearch {
  // Each node's error, and no stop at the first wrong one.
  bool wants_errors = false;
  bool wants_view = false;
  // Whether the outputs alone are right, and sharp enough to show what no trace could. It is asked
  // only where no traced run gave the shipped run's bits.
  std::function<bool()> outputs_suffice = [] { return true; };
  // Whether to go on past a wrong piece, in search of a worse one.
  std::function<bool()> wants_worse = [] { return false; };
  // Sees each tensor of the first run.
  std::function<void(const Feed&)> on_tensor = [](const Feed&) {};
  // Called when a piece has failed, before it is narrowed down.
  std::function<void(const Suspicion&)> on_suspicion = [](const Suspicion&) {};
};

NodeVerdict judge_nodes(const Model& model, const std::vector<ShippedRun>& runs, const Bench& bench,
                        const NodeSearch& search = {});

}  // namespace parity
