#pragma once

#include <unordered_map>

#include "commands/run/candidate.h"

namespace parity {

// A reference's outputs for varied sets, each worked out once.
class ReferenceRuns {
 public:
  // `own` are its outputs for the case's own sets.
  ReferenceRuns(const RunningBackend& reference, Model model, std::vector<HostValues> own)
      : reference_(reference), model_(std::move(model)), own_(std::move(own)) {}

  // Null where it cannot run the set.
  const HostValues* outputs(const Variation& set);
  void forget(const Variation& set) { known_.erase(&set); }

 private:
  const RunningBackend& reference_;
  Model model_;
  std::vector<HostValues> own_;
  std::unique_ptr<Session> session_;
  std::unordered_map<const Variation*, std::optional<HostValues>> known_;
};

}  // namespace parity
