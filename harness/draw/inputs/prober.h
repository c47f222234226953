#pragma once

#include "draw/inputs/forks.h"
#include "model/walker.h"

namespace parity {

// What a run costs, from the sizes of its tensors. One unit is about a nanosecond on `cpu`.
struct Work {
  double fixed = 0;   // For the nodes and the weights.
  double scaled = 0;  // It grows with the inputs.

  double total() const { return fixed + scaled; }
};

struct ForkSighting : Fork {
  NodeRef node;
  bool follows_values = true;  // Otherwise only other sizes can change it.
  size_t order = 0;            // Among the forks of its run.
};

// One run of a model on `cpu`.
struct Probe {
  using ForkId = std::pair<const Node*, std::string_view>;
  using Forks = std::map<ForkId, ForkSighting>;

  std::optional<HostValues> outputs;  // Empty where the run failed.
  std::string refusal;                // Why the inputs are no fair test, if they are not.
  bool is_unsupported = false;
  // The node that failed was reading integers from the inputs, which may be at fault.
  bool blames_values = false;
  bool counts_tokens = false;  // An attention takes all padding to be on the right.
  Work work;
  std::unordered_set<const Node*> nodes;
  Forks forks;  // The nearest that each came.
  // What has no single right answer, or could not be held in 32 bits, by node.
  std::map<const Node*, std::string> oddities;
  // The nodes that read or make a float too large for a backend that holds floats in float16.
  std::unordered_set<const Node*> large_floats;

  bool is_accepted() const { return refusal.empty(); }
};

// Runs a model on `cpu`, to see whether it takes some inputs, and what they bring into play.
class Prober {
 public:
  // Throws where the model cannot be lowered. `on_run` is called before each run.
  Prober(const Part& part, const WalkSetup& setup, std::function<void()> on_run);

  Walker& walker() { return walker_; }
  // Never throws. A run that takes too many steps is a failed one.
  void watch(const Feeds& feeds, Observer& observer);

  // The model's first inputs. Whatever is odd about them is the model's own, and refuses no others.
  const Probe& probe_plain(const Feeds& feeds, bool checks_values);
  // `checks_values` looks at every tensor, for made-up values that may overflow inside the model.
  Probe probe(const Feeds& feeds, bool checks_values);

 private:
  Probe run(const Feeds& feeds, bool checks_values);

  Walker walker_;
  std::function<void()> on_run_;
  Probe plain_;
};

}  // namespace parity
