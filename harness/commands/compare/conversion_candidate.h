#pragma once

#include "commands/compare/model_pair.h"
#include "commands/run/reference_runs.h"
#include "diagnosis/bench.h"

namespace parity::conversion {

// B on one backend. Each verdict on other inputs is another comparison, which fails only for a
// fault: the user's thresholds, and the ranges that B was made for, are those of A's own inputs.
class ConversionCandidate final : public Candidate {
 public:
  // `terms` are those of the comparison.
  ConversionCandidate(const ModelPair& pair, ReferenceRuns& of_a, const Bench& bench,
                      const Terms& terms, Result blank)
      : pair_(pair), of_a_(of_a), bench_(bench), terms_(terms), blank_(std::move(blank)) {}

  std::unique_ptr<Session> open(const SharedBuffers& shared) override;
  bool has_reference() const override { return true; }
  const HostValues* wanted(const Variation& set) override;
  HostValues comparable(const HostValues& outputs) const override;
  void forget(const Variation& set) override;
  Names wanted_names() const override;
  bool is_refused_elsewhere(const Variation& set) override;
  Retrial judge(const std::vector<VariedRun>& runs) override;
  Judgement judge_repeat(const Variation& set, const HostValues& later,
                         const HostValues& good) override;

 private:
  Result compare(const VariedRun& run, bool looks_inside);
  std::string mixing_in(const VariedRun& run);

  const ModelPair& pair_;
  ReferenceRuns& of_a_;
  const Bench& bench_;
  const Terms& terms_;
  Result blank_;
  std::unordered_map<const Variation*, HostValues> wants_;
  std::unordered_map<const Variation*, Judge> judges_;
};

}  // namespace parity::conversion
