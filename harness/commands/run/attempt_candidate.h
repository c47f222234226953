#pragma once

#include "commands/run/attempt.h"
#include "commands/run/reference_runs.h"

namespace parity {

// The backend of an attempt that has been judged. Each verdict on other inputs is another attempt.
class AttemptCandidate final : public Candidate {
 public:
  // `on_run` is given what the result is if the backend does not survive its next run.
  AttemptCandidate(Proceedings& proceedings, Attempt& attempt, Result blank,
                   std::function<void(const Result&)> on_run);

  std::unique_ptr<Session> open(const SharedBuffers& shared) override;
  void before_run(const std::string& set) override;
  void before_own_work() override;
  bool has_reference() const override { return reference_.has_value(); }
  const HostValues* wanted(const Variation& set) override;
  std::optional<HostValues> exact(const Variation& set) override;
  void forget(const Variation& set) override;
  Names wanted_names() const override;
  bool is_refused_elsewhere(const Variation& set) override;
  Retrial judge(const std::vector<VariedRun>& runs) override;
  Judgement judge_repeat(const Variation& set, const HostValues& later,
                         const HostValues& good) override;

  // Of the retrial that was diagnosed, if one was.
  std::optional<std::vector<Repro>> repros;

 private:
  Terms terms_for_varied_sets() const;

  Proceedings& proceedings_;
  const Model& model_ = proceedings_.test.model;
  Attempt& attempt_;
  Result blank_;
  std::function<void(const Result&)> on_run_;
  std::optional<ReferenceRuns> reference_;
  std::unordered_map<const Variation*, Judge> judges_;
};

}  // namespace parity
