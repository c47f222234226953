#pragma once

#include "draw/inputs/variation.h"
#include "execution/running.h"

namespace parity {

using SharedBuffers = std::map<std::string, std::string>;

// One set of inputs, and what a backend made of it.
struct VariedRun {
  const Variation* set;
  Answer answer;
};

// A command's full verdict on some runs.
struct Retrial {
  // Of a match, only the warnings count, the first note on what was tried, and the resolution,
  // which is there only if nothing was in doubt.
  Result result;
  // The same with its cause and its node, which take longer.
  std::function<Result()> diagnosed;

  bool fails() const { return !result.ran_well(); }
};

// What a command holds to a reference, as the search over other inputs sees it.
class Candidate {
 public:
  virtual ~Candidate() = default;

  // It takes the case's own feeds. See Model::shared_buffers.
  virtual std::unique_ptr<Session> open(const SharedBuffers& shared) = 0;
  // Never throws. The first inputs that a run writes to are kept in `written_inputs`.
  Answer run(Session& session, const Variation& set, Names& written_inputs);
  // Whether the set counts. One that the backend fails on counts unless nobody but `cpu` runs it.
  bool is_fair(const Variation& set, const Answer& answer);
  // Called before each run of the backend, and before the harness's own work. If the process dies,
  // the first blames the backend, and the second does not.
  virtual void before_run(const std::string& /*set*/) {}
  virtual void before_own_work() {}

  virtual bool has_reference() const = 0;
  // Null where the reference cannot run the set.
  virtual const HostValues* wanted(const Variation& set) = 0;
  // What the reference would give with no rounding. Empty where that is not known.
  virtual std::optional<HostValues> exact(const Variation& /*set*/) { return std::nullopt; }
  // Call this before a set ceases to exist.
  virtual void forget(const Variation& set) = 0;
  // The backend's outputs in the order of those, and the names of those.
  virtual HostValues comparable(const HostValues& outputs) const { return outputs; }
  virtual Names wanted_names() const = 0;
  // Whether a witness refuses the set too, so that only `cpu` takes it.
  virtual bool is_refused_elsewhere(const Variation& set) = 0;

  // Each run has values, unless it is the only one.
  virtual Retrial judge(const std::vector<VariedRun>& runs) = 0;
  // A later run on the same inputs, which may differ from a good one by rounding.
  virtual Judgement judge_repeat(const Variation& set, const HostValues& later,
                                 const HostValues& good) = 0;
};

// The result becomes that failure, with its cause and its node.
void take_failure(const Retrial& failure, const Trigger& trigger, Result& result);
// Makes it the result's fault if the backend has written to an input.
void blame_written_inputs(const Names& inputs, Result& result);

}  // namespace parity
