#pragma once

#include "judge/bounds/bounds.h"
#include "judge/draws.h"
#include "judge/terms.h"
#include "judge/verdict.h"
#include "model/part.h"

namespace parity {

// How a judge may run the model on `cpu`.
struct CpuAccess {
  // False once `cpu` has crashed or hung on the model in another process.
  bool is_safe = true;
  // Called before each run, so that neither its time nor its failure is held against a backend.
  std::function<void()> on_run = [] {};
};

// The only code that turns values into a verdict. One judge serves one model on one set of inputs,
// and keeps what it has worked out for the next backend.
class Judge {
 public:
  explicit Judge(Part subject, const CpuAccess* access = nullptr);

  const Part& subject() const { return subject_; }

  Judgement decide(const HostValues& got, const HostValues& want, const Terms& terms);
  // Against the model's own definition, worked out in float64. Throws where `cpu` cannot run it.
  Judgement decide(const HostValues& got, const Terms& terms);
  // Where rounding is not in question, since nothing is wanted or every node has been judged. It
  // checks the storage and the draws, and whether the outputs hold anything to compare.
  Judgement decide_form(const HostValues& got, const HostValues* want, const Terms& terms);

  // What the second of those holds values to.
  const HostValues& truth();
  // One flag for each element of each tensor of that output. The values must have the same form.
  std::vector<bool> wrong_elements(size_t output, const HostValue& got, const HostValue& want,
                                   const Terms& terms);
  // Whatever rule the terms choose. Null where there are none.
  const ModelBounds* bounds(const Terms& terms);
  bool has_random_outputs() const;
  // Whether the model has float64 values that the backend holds in f32.
  bool narrows_float64(const Terms& terms) const;
  // Why these outputs of several sets of made-up inputs would not show a fault, if so.
  std::optional<Reservation> why_insensitive(const std::vector<HostValues>& sets,
                                             const Terms& terms) const;

 private:
  class Trial;
  struct Estimate {
    std::unique_ptr<BoundsSearch> search;  // Null once it has ended.
    std::optional<ModelBounds> bounds;
    bool is_final = false;
  };

  const std::vector<OutputRule>& outputs();
  bounds::Arithmetic arithmetic_for(const Terms& terms) const;
  const ModelBounds* bounds_under(const bounds::Arithmetic& arithmetic, bool is_final = true);
  std::optional<Judgement> decide_on_open_inputs(const HostValues& got, const Terms& terms);
  HostValues run_on_cpu(bool is_wide) const;

  Part subject_;
  const CpuAccess* access_;
  bool only_moves_data_;
  std::vector<NodeRef> training_;  // Filled as `outputs_` is made.
  std::vector<OutputRule> outputs_;
  bool has_sought_certain_elements_ = false;
  std::optional<HostValues> truth_;
  std::map<bounds::Arithmetic, Estimate> estimates_;
  std::optional<Remark> lack_of_bounds_;
  Draws draws_;
};

// Whether floats are merely less exact than they should be.
bool is_small(const Judgement& judgement);

// Whether two runs gave the same bits.
bool are_identical(const HostValues& a, const HostValues& b);

// The largest difference between two values. Infinite unless they have one form, and agree on what
// is not finite.
double largest_gap(const HostValue& a, const HostValue& b);

}  // namespace parity
