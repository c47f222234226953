#pragma once

#include <deque>

#include "commands/run/screen.h"
#include "commands/run/variations.h"

namespace parity {

// One run of a script.
struct Step {
  Variation set;
  Answer answer;
  int64_t number = 0;
};

// Holds steps to the reference on their own inputs, and finds the first that is wrong. It keeps as
// many of the latest as memory allows.
class StepJudge {
 public:
  // `result` is that of the case's own sets.
  StepJudge(Candidate& candidate, const FirstRuns& first, const Result& result,
            bool is_model_large);
  StepJudge(const StepJudge&) = delete;
  StepJudge& operator=(const StepJudge&) = delete;
  ~StepJudge();

  Step& add(DataSet data, int64_t number);
  // Judges the latest step if its outputs raise doubt, or if `is_odd`. Returns whether it is wrong.
  bool fails(bool is_odd);
  // Judges the first two and the last of the script's steps, node by node.
  bool fails_closer_look();
  // The largest relative error in the outputs of the steps that have passed.
  double usual_error() const { return usual_error_; }

  // These two are for after a failure.
  const Step& wrong_step() const { return steps_[wrong_]; }
  void blame(Result& result);

 private:
  VariedRun run_at(size_t index) const { return {&steps_[index].set, steps_[index].answer}; }
  size_t start_of_script() const;
  bool fails_at(const std::vector<size_t>& indices);
  void go_back_to_first_failure();

  Candidate& candidate_;
  Screen screen_;
  std::deque<Step> steps_;
  std::set<const Step*> passed_;
  size_t wrong_ = 0;
  Retrial failure_;
  double usual_error_ = 0;
};

}  // namespace parity
