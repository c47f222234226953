#pragma once

#include "commands/run/plan.h"
#include "draw/graphs/draw_graph.h"
#include "execution/panel.h"

namespace parity {

struct Hunt {
  // Its one reported backend is the one to hunt, and its expectations are the known findings.
  Plan plan;
  std::vector<Seat> witnesses;  // `cpu`, and then outside ones.
  PatternLibrary library;
  uint64_t seed = 0;
  int64_t count = INT64_MAX;  // Of all shards together.
  std::optional<Seconds> budget;
  Shard shard;
  bool is_strict = false;          // An imprecise result is a finding too.
  std::vector<std::string> flags;  // For the report.
  fs::path out;

  fs::path findings_folder() const { return out / "findings"; }
  // Where a graph's finding lies until it is known to be the first of its name.
  fs::path pending_folder(int64_t graph) const { return findings_folder() / str(".", graph); }
};

struct HuntListener {
  std::function<void(const Report&)> on_graph;
  std::function<void(const Result&)> on_finding;
  std::function<bool()> should_stop;
};

// Goes on from `earlier`, if that is given. What it finds does not depend on the number of jobs,
// nor on where it was stopped and resumed. Throws UsageError.
Report run_hunt(const Hunt& hunt, const std::optional<Report>& earlier,
                const HuntListener& listener);

}  // namespace parity
