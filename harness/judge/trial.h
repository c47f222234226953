#pragma once

#include "judge/elements/compare.h"
#include "judge/judge.h"

namespace parity {

// One call of a judge, step by step.
class Judge::Trial {
 public:
  Trial(Judge& judge, HostValues got, HostValues want, const Terms& terms);

  Judgement run() &&;
  // The wanted values have no error of their own.
  Judgement run_against_truth() &&;
  Judgement run_on_form(const HostValues* want) &&;

 private:
  const Part& subject() const { return judge_.subject_; }
  bool needs_bounds() const;
  bool set_bounds(const ModelBounds* bounds);
  void compare();
  void hold_to_known_rounding(const ModelBounds& bounds);
  void limit_narrowing();
  void compare_conversion(const Conversion& conversion);
  void set_converted_bounds(const Conversion& conversion, const std::vector<size_t>& outputs);
  void weigh_lack_of_bounds();
  void allow_open_orders();
  void weigh_non_finite();
  void check_draws();
  void find_margin();

  Judge& judge_;
  HostValues got_;
  HostValues want_;
  const Terms& terms_;
  Rules rules_;
  Judgement result_;
  bool is_truth_ = false;
  bool lacks_bounds_ = false;
};

}  // namespace parity
