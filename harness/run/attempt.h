#pragma once

#include <optional>
#include <vector>

#include "cases/case.h"
#include "report/report.h"

namespace parity {

// One case's runs on one backend, and their verdict.
class Attempt {
 public:
  using HostValues = std::vector<HostValue>;

  // `blank` has what is known beforehand. `reference` must outlive this. It is null where this is
  // the reference's own attempt, or where the reference's process was lost.
  Attempt(const Case& test, Result blank, Rules rules, const Attempt* reference);

  // Never throws.
  void run(Backend& backend, int repeat);
  // Sets the parity.
  void compare_with(const Attempt& reference);

  // The data set that failed, or else the last.
  const Feeds& feeds() const { return test_.data_sets[current_].inputs; }
  const HostValues* got() const { return outputs_[current_] ? &*outputs_[current_] : nullptr; }
  const HostValues* want() const;
  const Rules& rules() const { return rules_; }

  Result result;

 private:
  void run_all(Session& session, int repeat);
  bool judge(const std::string& where);
  bool is_lost_in_non_finite() const;
  std::string why_unverified() const;
  void credit_ops();
  bool values_pass() const;

  const Case& test_;
  Rules rules_;
  const Attempt* reference_;
  std::vector<std::optional<HostValues>> outputs_;  // Of each data set's last run.
  size_t current_ = 0;
  bool has_nothing_to_compare_ = false;
};

}  // namespace parity
