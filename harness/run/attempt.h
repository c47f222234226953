#pragma once

#include <optional>
#include <vector>

#include "report/report.h"
#include "run/case_rules.h"

namespace parity {

// What a backend is to the reference, whose outputs stand in for those that a bare model lacks.
enum class Kinship : uint8_t {
  Other,
  SameCode,  // It differs only by a wrapper or an option, and runs the same kernels.
  Itself,
};

// One case's runs on one backend, and their verdict.
class Attempt {
 public:
  using HostValues = std::vector<HostValue>;

  // `blank` has what is known beforehand. `reference` must outlive this. It is null where this is
  // the reference's own attempt, or where the reference's process was lost.
  Attempt(const Case& test, CaseRules& case_rules, Result blank, Rules rules,
          const Attempt* reference, Kinship kinship);

  // Never throws.
  void run(Backend& backend, int repeat);
  // Sets the parity.
  void compare_with(const Attempt& reference);

  // The data set that failed, or else the last.
  const Feeds& feeds() const { return test_.data_sets[current_].inputs; }
  const HostValues* got() const { return outputs_[current_] ? &*outputs_[current_] : nullptr; }
  const HostValues* want() const;
  const Rules& rules() const { return rules_; }
  // Whatever rule the case is judged by. Null where there are none.
  const ModelBounds* bounds() const { return case_rules_.bounds(current_, rules_); }

  Result result;

 private:
  struct Reservation {
    Doubt doubt;
    std::string message;
  };

  Rules rules_for(size_t set, Rules rules, bool is_computed) const;
  void run_all(Session& session, int repeat);
  void turn_to(size_t set);
  void judge(const std::string& where);
  bool is_far_worse(const Comparison& comparison) const;
  bool is_lost_in_non_finite() const;
  bool may_be_narrow_rounding() const;
  std::string contradiction() const;
  std::optional<Reservation> why_unverified() const;
  std::optional<Reservation> why_reference_is_no_help() const;
  void credit_ops();
  bool values_pass() const;
  // Whether the reference's outputs can take the place of expected ones.
  bool has_stand_in() const;

  const Case& test_;
  CaseRules& case_rules_;
  Rules rules_;
  const Attempt* reference_;
  Kinship kinship_;
  std::vector<std::optional<HostValues>> outputs_;  // Of each data set's last run.
  size_t current_ = 0;
  std::optional<HostValues> nearest_want_;  // Where several answers are right.
  std::optional<size_t> wrong_set_;
  bool differs_where_not_finite_ = false;
  bool has_random_outputs_ = false;
  std::string wide_bounds_;  // Says where, if they are too wide for a match to mean anything.
};

}  // namespace parity
