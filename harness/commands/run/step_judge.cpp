#include "commands/run/step_judge.h"

#include <ranges>

#include "commands/run/history.h"
#include "report/telling.h"

namespace parity {
namespace {

constexpr int64_t kMostBytesOfSteps = int64_t{192} << 20;
// A fault of state shows between one step and the next.
constexpr size_t kFewestKeptSteps = 2;

int64_t bytes_of(const Step& step) {
  return HostValue::of_sequence(step.answer.values.value_or(HostValues())).declared_bytes();
}

}  // namespace

StepJudge::StepJudge(Candidate& candidate, const FirstRuns& first, const Result& result,
                     bool is_model_large)
    : candidate_(candidate), screen_(candidate, result.resolution) {
  screen_.is_model_large = is_model_large;
  for (size_t i = 0; result.ran_well() && candidate.has_reference() && i < first.outputs.size();
       ++i) {
    const Variation own{.data = first.test.data_sets[i], .own_position = i};
    if (candidate.wanted(own) != nullptr) screen_.calibrate(own, first.outputs[i]);
    candidate.forget(own);
  }
}

StepJudge::~StepJudge() {
  for (const Step& step : steps_) candidate_.forget(step.set);
}

Step& StepJudge::add(DataSet data, int64_t number) {
  int64_t bytes = 0;
  for (const Step& step : steps_) bytes += bytes_of(step);
  while (bytes > kMostBytesOfSteps && steps_.size() > kFewestKeptSteps) {
    bytes -= bytes_of(steps_.front());
    candidate_.forget(steps_.front().set);
    passed_.erase(&steps_.front());
    steps_.pop_front();
  }
  return steps_.emplace_back(Step{{.data = std::move(data)}, {}, number});
}

size_t StepJudge::start_of_script() const {
  size_t start = steps_.size() - 1;
  while (start > 0 && steps_[start].number > 0) --start;
  return start;
}

bool StepJudge::fails_at(const std::vector<size_t>& indices) {
  std::vector<VariedRun> runs;
  for (const size_t index : indices) {
    if (!passed_.contains(&steps_[index])) runs.push_back(run_at(index));
  }
  if (runs.empty()) return false;
  Retrial verdict = candidate_.judge(runs);
  if (verdict.fails()) {
    std::tie(wrong_, failure_) = std::pair(indices.back(), std::move(verdict));
    return true;
  }
  for (const size_t index : indices) {
    const Step& step = steps_[index];
    if (passed_.insert(&step).second && step.answer.values)
      screen_.calibrate(step.set, *step.answer.values);
  }
  return false;
}

// The outputs may show a fault only some steps after it has begun.
void StepJudge::go_back_to_first_failure() {
  const size_t start = start_of_script();
  if (!steps_[wrong_].answer.values || wrong_ == start || !fails_at({wrong_ - 1})) return;
  std::ranges::partition_point(std::views::iota(start, wrong_),
                               [&](size_t index) { return !fails_at({index}); });
}

bool StepJudge::fails(bool is_odd) {
  const Step& step = steps_.back();
  bool is_in_doubt = is_odd || !step.answer.values;
  if (step.answer.values) {
    const Screen::Distances distances = screen_.distances(step.set, *step.answer.values);
    is_in_doubt = is_in_doubt || screen_.doubts(step.set, distances);
    for (size_t i = 0; i < distances.size(); i += 2) {
      if (std::isfinite(distances[i])) usual_error_ = std::max(usual_error_, distances[i]);
    }
  }
  if (!is_in_doubt || !fails_at({steps_.size() - 1})) return false;
  go_back_to_first_failure();
  return true;
}

bool StepJudge::fails_closer_look() {
  std::vector<size_t> chosen;
  for (size_t i = start_of_script(); i < steps_.size(); ++i) {
    if (steps_[i].answer.values && candidate_.wanted(steps_[i].set) != nullptr) chosen.push_back(i);
  }
  if (chosen.size() > 3) chosen.erase(chosen.begin() + 2, chosen.end() - 1);
  if (!fails_at(chosen)) return false;
  // Steps that fail only together keep state in the session.
  if (std::ranges::any_of(chosen, [&](size_t index) { return fails_at({index}); }))
    go_back_to_first_failure();
  return true;
}

void StepJudge::blame(Result& result) {
  const Step& step = steps_[wrong_];
  std::vector<const Variation*> order;
  for (size_t i = 0; i <= wrong_; ++i) order.push_back(&steps_[i].set);
  History history(candidate_);
  if (step.answer.failure.verdict != Verdict::Timeout) history.run(order, 0);
  if (history.first_answer(step.set) == nullptr || !history.blame_earlier_runs(step.set, result))
    return take_failure(failure_, {.wrong = step.set.data.name}, result);
  result.trigger = {.wrong = step.set.data.name};
  if (!step.answer.values) return;
  // A trace of both steps in one session may show where the state lies.
  const Retrial both = candidate_.judge({run_at(wrong_ - 1), run_at(wrong_)});
  if (const auto node = both.fails() ? both.diagnosed().node : std::nullopt) {
    result.node = node;
    add_why(str("it first shows at ", label(*result.node)), result);
  }
}

}  // namespace parity
